"""Draw the picture of alarm that the README and the docs show."""

from pathlib import Path

import jaxbn

IMAGE = Path(__file__).parent.parent / "docs" / "images" / "alarm.svg"


def main() -> None:
    jaxbn.draw(jaxbn.example_network("alarm"), IMAGE)


if __name__ == "__main__":
    main()

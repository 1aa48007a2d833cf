"""Draw the picture of alarm that the README and the docs show."""

from pathlib import Path

import jaxbn

IMAGE = Path(__file__).parent.parent / "docs" / "images" / "alarm.svg"


def main() -> None:
    rows = jaxbn.example_network("alarm").sample(1000, seed=0)
    jaxbn.draw(jaxbn.bootstrap(rows, resamples=100, seed=0), IMAGE)


if __name__ == "__main__":
    main()

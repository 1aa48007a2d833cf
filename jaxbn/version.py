"""The installed version, which pyproject.toml sets."""

from functools import cache


@cache
def version() -> str:
    from importlib import metadata

    try:
        return metadata.version("jaxbn")
    except metadata.PackageNotFoundError:
        return "uninstalled"

"""Writing that leaves either the old file or the whole new one, never a part."""

import os
import secrets
import shutil
from pathlib import Path

from jaxbn.errors import JaxbnError

PathLike = str | os.PathLike[str]


def check_writable(path: PathLike) -> None:
    """Refuse a destination that cannot be written, before any long work is spent on it."""
    target = Path(path).expanduser().resolve()
    if target.is_dir():
        raise JaxbnError(f"cannot write {path}: it is a folder. Give a file name.")
    if not target.parent.is_dir():
        raise JaxbnError(f"cannot write {path}: there is no folder {target.parent}. Create it.")
    if not os.access(target if target.exists() else target.parent, os.W_OK):
        raise JaxbnError(f"cannot write {path}: it is read-only. Choose another place.")


def write_atomically(path: PathLike, content: bytes | str) -> None:
    """Write `content` (text as UTF-8) beside `path`, then rename it into place."""
    check_writable(path)
    payload = content.encode() if isinstance(content, str) else content
    given = Path(path).expanduser()
    try:
        if given.exists() and not given.is_file():
            # A rename would replace the pipe or device instead of writing to it.
            given.write_bytes(payload)
        else:
            _replace(given.resolve(), payload)
    except OSError as error:
        raise JaxbnError(f"cannot write {path}: {error.strerror}. Choose another place.") from error


def _replace(target: Path, payload: bytes) -> None:
    # Not tempfile, whose files only their owner can read, whatever the umask.
    draft = target.with_name(f".{target.name[:40]}.{secrets.token_hex(4)}.tmp")
    try:
        with draft.open("xb") as stream:
            stream.write(payload)
            stream.flush()
            os.fsync(stream.fileno())
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)

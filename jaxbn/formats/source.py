"""The text of a network or graph file, whatever its compression, encoding and line ends."""

import codecs
import gzip
import zlib
from pathlib import Path

from charset_normalizer.utils import any_specified_encoding

from jaxbn.errors import JaxbnError


def read_text(path: Path) -> str:
    try:
        raw = path.read_bytes()
    except OSError as error:
        raise JaxbnError(f"{error.strerror or error}. Check the path.") from None
    if raw.startswith(b"\x1f\x8b"):
        try:
            raw = gzip.decompress(raw)
        except (EOFError, gzip.BadGzipFile, zlib.error):
            raise JaxbnError("its gzip data is damaged or cut short. Copy it again.") from None
    text = _decode(raw).lstrip("\ufeff").rstrip("\x1a")
    if "\0" in text:
        raise JaxbnError("it is not a text file. Unpack it, or export it as text.")
    if not text.strip():
        raise JaxbnError("it is empty. Save it again.")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _decode(raw: bytes) -> str:
    wide = raw.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    declared = any_specified_encoding(raw, 100) if raw.startswith(b"<?xml") else None
    # UTF-8 goes before a declaration: editors convert a file and leave that line as it was.
    for encoding in ("utf-16" if wide else "utf-8", declared or "cp1252"):
        try:
            return raw.decode(encoding)
        except (UnicodeError, LookupError):
            continue
    return raw.decode("latin-1")

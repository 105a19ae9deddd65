"""A file's bytes and text: decompression, decoding, and the limits on size."""

import io
import os
from pathlib import Path
from typing import Any

MAX_BYTES = 4 << 30
MAX_VALUES = 2_000_000_000
# A table of counts that is nearly all zeros shrinks about a hundredfold.
MAX_EXPANSION = 300
_ANY_EXPANSION_BYTES = 256 << 20
_CHUNK_BYTES = 16 << 20

ZIP = b"PK\x03\x04"


def read_bytes(path: str | os.PathLike) -> bytes:
    """Return a file's content, out of any gzip, bzip2, xz, Zstandard or zip wrapping."""
    check_size(path, Path(path).stat().st_size)
    with Path(path).open("rb") as file:
        data = file.read() if Path(path).is_file() else _read_limited(file, path)
    if data.isascii():  # Importing the libraries takes longer than reading most such files.
        return data
    from xopen import xopen

    try:
        if data.startswith(ZIP):
            return _unzip(data, path)
        packed = io.BytesIO(data)
        return _read_limited(xopen(packed, "rb", threads=0), path, packed)
    except (ValueError, MemoryError):
        raise
    except Exception as error:  # Each codec has errors of its own.
        raise damaged(path, error) from error


def decode(data: bytes, source: str, encoding: str | None = None) -> str:
    try:
        text = data.decode(encoding or "ascii") if encoding or not data else _guess(data)
    except (LookupError, UnicodeError) as error:
        raise ValueError(f"Cannot read {source} as {encoding}: {error}.") from error
    if text is None or "\0" in text:
        raise ValueError(
            f"{source} is neither text in a usual encoding nor a known format. Name its "
            "`encoding=`, such as utf-16-le, or export it as CSV."
        )
    return text.removeprefix("\ufeff")


def check_size(source: object, size: int, packed: int = MAX_BYTES) -> None:
    if size > MAX_BYTES:
        raise ValueError(
            f"{source} holds over {MAX_BYTES >> 30} GiB, the limit for text and Excel. "
            "Convert it to Parquet, AnnData or Zarr."
        )
    if size > max(_ANY_EXPANSION_BYTES, MAX_EXPANSION * packed):
        raise ValueError(
            f"{source} expands more than {MAX_EXPANSION}-fold, the limit for a large compressed "
            "file. If it is a real table, unpack it first."
        )


def check_values(source: object, count: int) -> None:
    if count > MAX_VALUES:
        raise ValueError(
            f"{source} holds {count:,} values, and the limit in memory is {MAX_VALUES:,}. "
            "Convert it to Zarr, which is read in parts."
        )


def damaged(source: object, error: BaseException) -> ValueError:
    cause = str(error).partition("\n")[0][:150].rstrip(".")
    return ValueError(f"{source} is damaged or cut short ({cause}). Copy or export it again.")


def _guess(data: bytes) -> str | None:
    from bs4 import UnicodeDammit

    found = UnicodeDammit(data, user_encodings=["utf-8", "cp1252"])
    is_usual = str(found.original_encoding).startswith(("utf-", "cp1252"))
    return found.unicode_markup if is_usual and not found.contains_replacement_characters else None


def _unzip(data: bytes, path: object) -> bytes:
    from zipfile import ZipFile

    archive = ZipFile(io.BytesIO(data))
    members = [m for m in archive.infolist() if not m.is_dir() and "__MACOSX" not in m.filename]
    check_size(path, sum(member.file_size for member in members), len(data))
    if {"[Content_Types].xml", "content.xml"} & {member.filename for member in members}:
        return data  # A workbook.
    if len(members) != 1:
        raise ValueError(f"{path} holds {len(members)} files. Unpack it, and name one of them.")
    return _read_limited(archive.open(members[0]), path)


def _read_limited(file: Any, path: object, packed: io.BytesIO | None = None) -> bytes:
    """Read to the end, or until the part that has been unpacked shows a limit to be passed."""
    content = io.BytesIO()
    while chunk := file.read(_CHUNK_BYTES):
        size = content.tell() + content.write(chunk)
        check_size(path, size, packed.tell() if packed else size)
        if packed and size > _ANY_EXPANSION_BYTES:
            projected = size * packed.getbuffer().nbytes // packed.tell()
            check_size(path, projected // 2)  # The rest may shrink less.
    return content.getvalue()

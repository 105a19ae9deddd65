"""A file's bytes and text: decompression, decoding, and the limits on size."""

import bz2
import gzip
import io
import lzma
import os
import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

MAX_BYTES = 4 << 30
MAX_VALUES = 2_000_000_000
# A table of counts that is nearly all zeros shrinks about a hundredfold.
MAX_EXPANSION = 300
_ANY_EXPANSION_BYTES = 256 << 20
_CHUNK_BYTES = 16 << 20

ZIP = b"PK\x03\x04"
_OPENERS: dict[bytes, Callable[..., Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh": bz2.open,
    b"\xfd7zXZ": lzma.open,
}


def read_bytes(path: str | os.PathLike) -> bytes:
    """Return a file's content, out of any gzip, bzip2, xz or zip wrapping."""
    check_size(path, Path(path).stat().st_size)
    with Path(path).open("rb") as file:
        data = file.read() if Path(path).is_file() else _read_limited(file, path)
    try:
        if data.startswith(ZIP):
            return _unzip(data, path)
        for magic, opener in _OPENERS.items():
            if data.startswith(magic):
                return _read_limited(opener(packed := io.BytesIO(data)), path, packed)
    except (EOFError, OSError, RuntimeError, lzma.LZMAError, zlib.error, zipfile.BadZipFile) as e:
        raise damaged(path, e) from e
    return data


def decode(data: bytes, source: str, encoding: str | None = None) -> str:
    from charset_normalizer import from_bytes

    try:
        if encoding:
            text = data.decode(encoding)
        else:
            usual = ["utf_8", "utf_16", "utf_16_le", "cp1252"]
            text = str(from_bytes(data, cp_isolation=usual, threshold=1.0).best() or "\0")
    except (LookupError, UnicodeError) as error:
        raise ValueError(f"Cannot read {source} as {encoding}: {error}.") from error
    if data and "\0" in text:
        raise ValueError(
            f"{source} is neither text in a usual encoding nor a known format. Name its "
            "`encoding=`, or export it as CSV."
        )
    return text.removeprefix("\ufeff") if data else ""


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


def _unzip(data: bytes, path: object) -> bytes:
    archive = zipfile.ZipFile(io.BytesIO(data))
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

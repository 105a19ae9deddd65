"""Writing a file whole or not at all."""

import os
import re
import shutil
from pathlib import Path

_DESCRIPTORS = re.compile(r"/dev/fd|/proc/.+/fd")


def is_stream(path: Path) -> bool:
    """Whether a path is a pipe, a device or an open descriptor, which must not be replaced.

    After ``>> all.csv``, /dev/stdout leads to a plain file, and only the way there shows it.
    """
    if path.exists() and not path.is_file():
        return True
    while path.exists():
        if _DESCRIPTORS.fullmatch(path.parent.resolve().as_posix()):
            return True
        if not path.is_symlink():
            break
        path = path.parent / path.readlink()
    return False


def write_atomically(path: str | os.PathLike, content: str | bytes) -> None:
    """Replace the file in one step, so that a failure leaves the old one as it was."""
    data = content.encode() if isinstance(content, str) else content
    target = Path(path)
    if is_stream(target):
        with target.open("ab") as file:
            file.write(data)
        return
    target = target.resolve()
    draft = target.with_name(f".{os.urandom(8).hex()}.part")
    try:
        with draft.open("xb") as file:
            if target.exists():
                shutil.copymode(target, draft)
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, os.fspath(path)) from error
    finally:
        draft.unlink(missing_ok=True)

"""Opening the user's files, with errors that name the file and the cause."""

import contextlib
import os
import stat
from collections.abc import Iterator
from typing import Any, BinaryIO

from . import _imports

HDF5_MAGIC = b"\x89HDF\r\n\x1a\n"


class MissingFileError(FileNotFoundError, ValueError):
    """Caught as either, since all other bad input is a ValueError."""


def as_path(path: Any, name: str) -> str:
    if not isinstance(path, str | bytes | os.PathLike):
        raise TypeError(f"{name} is of type {type(path).__name__}, but must be a path.")
    return os.path.expanduser(os.fsdecode(path))


def open_file(path: str) -> BinaryIO:
    """Refuses all but a regular file, since a pipe could keep us waiting for ever."""
    try:
        mode = os.stat(path).st_mode
        if stat.S_ISREG(mode):
            return open(path, "rb")
    except FileNotFoundError:
        raise MissingFileError(f"{path} does not exist. Check the name.") from None
    except OSError as error:
        raise ValueError(f"cannot read {path}: {error.strerror}.") from None
    raise ValueError(f"{path} is {'a folder' if stat.S_ISDIR(mode) else 'a pipe or a device'}, not a file.")


def first_bytes(path: str) -> bytes:
    with open_file(path) as file:
        return file.read(len(HDF5_MAGIC))


@contextlib.contextmanager
def reading_hdf5(path: str, **options: Any) -> Iterator[Any]:
    """An h5py.File. h5py reports damage as several kinds of error, which all become ValueError."""
    _imports.load("h5py")
    import h5py

    try:
        with h5py.File(path, "r", **options) as file:
            yield file
    except (OSError, KeyError, RuntimeError, UnicodeError) as error:
        raise ValueError(f"{path} is damaged or cannot be read: {error}. Copy it again.") from None

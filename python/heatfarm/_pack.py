"""Packs, as docs/packs.md describes them. h5py moves a plan's bytes, and the library decodes them."""

import os
import tempfile
import zlib
from collections.abc import Generator, Iterable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _arrays as arrays
from ._arrays import Plan
from ._files import reading_hdf5
from ._source import Source

VERSION = 1
OFFSET, SIZE, HASH, AREA, CELLS = range(5)  # the index's columns
HASH_BYTES = slice(16, 24)  # of a packed plan

BLOCK_BYTES = 1 << 20  # a call of h5py's costs as much as copying this
BLOCK_PLANS = 4096
CHUNK_CACHE_BYTES = 64 << 20  # holds the largest chunk that h5repack makes


def _checksum(ids: Iterable[bytes], index: NDArray[np.uint64]) -> int:
    return zlib.crc32(index.astype("<u8").tobytes(), zlib.crc32(b"\0".join([*ids, b""])))


def _check_version(file: Any, path: str) -> None:
    if "format_version" in file.attrs:
        raise ValueError(f"{path} is a result file, not a pack of plans. heatfarm.read() reads results.")
    if "pack_version" not in file.attrs:
        raise ValueError(f"{path} is an HDF5 file, but not a pack of plans. Make one with 'heatfarm pack'.")
    if (version := file.attrs["pack_version"]) > VERSION:
        raise ValueError(
            f"{path} is a pack of version {version}, but this heatfarm reads up to {VERSION}. Upgrade it."
        )


class Pack(Source):
    """Keeps no file open, so it can be pickled, and used in a fork."""

    def __init__(self, path: str) -> None:
        self.path = path
        with reading_hdf5(path) as file:
            _check_version(file, path)
            ids, self.index, length = file["building_id"][:], file["index"][:], len(file["plans"])
            sound = (
                ids.dtype.kind == "S"
                and self.index.shape == (len(ids), 5)
                and _checksum(ids.tolist(), self.index) == file.attrs["checksum"]
                and (self.index[:, [OFFSET, SIZE]] <= length).all()
            )
            self.ids = [building.decode() for building in ids.tolist()] if sound else []
        self.known = self.places = {building: place for place, building in enumerate(self.ids)}
        if not sound or len(self.places) < len(self.ids):
            raise ValueError(
                f"{path} is damaged: its index cannot be read. Copy it, or pack the plans, again."
            )

    def locate(self, building: str) -> str:
        return f"'{building}' in {self.path}: "

    def _entries(self, ids: Sequence[str]) -> Iterator[tuple[str, list[int] | None, int]]:
        """Each ID, its row of the index, and where the bytes end that follow on from its own in this list."""
        for first in range(0, len(ids), BLOCK_PLANS):
            names = ids[first : first + BLOCK_PLANS]
            places = [self.places.get(building, -1) for building in names]
            rows = self.index[places].tolist()
            ends = [row[OFFSET] + row[SIZE] for row in rows]
            for k in reversed(range(len(rows) - 1)):
                if rows[k + 1][OFFSET] == ends[k]:
                    ends[k] = ends[k + 1]
            for building, place, row, end in zip(names, places, rows, ends, strict=True):
                yield building, row if place >= 0 else None, end

    def _vet(self, building: str, packed: bytes, plan_hash: int) -> bytes | str:
        """The index has the hash too, so that sound bytes in the wrong place never pass for this ID's."""
        if plan_hash == 0:
            reason = packed.decode(errors="replace")
            return f"{self.locate(building)}it could not be read when it was packed: {reason}"
        if int.from_bytes(packed[HASH_BYTES], "little") != plan_hash:
            return f"{self.locate(building)}the plan is damaged, or not the one that the index lists."
        return packed

    def stream(self, ids: Sequence[str]) -> Generator[bytes | str, None, None]:
        with reading_hdf5(self.path, rdcc_nbytes=CHUNK_CACHE_BYTES) as file:
            plans, block, start = file["plans"], b"", 0
            for building, row, end in self._entries(ids):
                if row is None:
                    yield f"{self.path} has no plan '{building}'. Check the ID."
                    continue
                offset, size, plan_hash, _, _ = row
                if not start <= offset <= start + len(block) - size:
                    start = offset
                    block = plans[start : min(end, start + max(size, BLOCK_BYTES))].tobytes()
                yield self._vet(building, block[offset - start : offset - start + size], plan_hash)

    def load(self, building: str) -> Plan:
        (packed,) = self.stream([building])
        if isinstance(packed, str):
            raise ValueError(packed)
        try:
            return arrays.unpack(packed)
        except ValueError as fault:
            raise ValueError(f"{self.locate(building)}{fault}") from None


def write_pack(path: str, ids: list[str], plans: Iterable[tuple[Plan, bytes]]) -> None:
    """The bytes wait in a temporary file, since a contiguous dataset's size must be known beforehand."""
    import h5py

    names = [building.encode() for building in ids]
    index = np.zeros((len(ids), 5), np.uint64)
    with tempfile.TemporaryFile(dir=os.path.dirname(path) or ".") as spool:
        for row, ((_, interior), packed) in zip(index, plans, strict=True):
            plan_hash = int.from_bytes(packed[HASH_BYTES], "little")
            entry = [spool.tell(), len(packed), plan_hash, interior.size, int(np.count_nonzero(interior))]
            row[:] = np.array(entry, np.uint64)
            spool.write(packed)
        with h5py.File(path, "w", libver=("v108", "v110")) as file:
            file.attrs["pack_version"] = np.int32(VERSION)
            file.attrs["checksum"] = np.uint32(_checksum(names, index))
            file["building_id"] = np.array(names, h5py.string_dtype("utf-8", max(map(len, names))))
            file["index"] = index
            stored = file.create_dataset("plans", (spool.tell(),), np.uint8)
            spool.seek(0)
            for start in range(0, len(stored), BLOCK_BYTES):
                stored[start : start + BLOCK_BYTES] = np.frombuffer(spool.read(BLOCK_BYTES), np.uint8)

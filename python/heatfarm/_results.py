"""Result files as DataFrames. docs/result-file.md describes the layout."""

from __future__ import annotations

import dataclasses
import os
import shlex
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from . import _library as library
from ._files import HDF5_MAGIC, MissingFileError, as_path, first_bytes, reading_hdf5
from ._options import StrPath
from ._solver import empty_table
from ._warnings import warn

if TYPE_CHECKING:
    import pandas as pd

FORMAT_VERSION = 2
ANSWER_TABLES = {"rooms": library.ROOMS, "scenarios": library.SCENARIOS, "needed": library.NEEDED}


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Results:
    """What `read` returns. Tables have the columns of `heatfarm export --table`; absent ones are empty."""

    buildings: pd.DataFrame
    """A row for each listed building, with all columns, whatever its `status`."""
    rooms: pd.DataFrame
    scenarios: pd.DataFrame
    needed: pd.DataFrame
    runs: pd.DataFrame
    workers: pd.DataFrame
    settings: dict[str, Any]
    """The file's attributes. In a what-if result, `warm_wall`, `cold_wall` and `outside` are its lists."""
    _counts: Any
    _edges: Any

    @cached_property
    def histogram(self) -> pd.DataFrame:
        """The `cells` from `low` to `high` °C: 80 rows for each solved building, made on first use."""
        import pandas as pd

        solved = (self.buildings["status"] == "solved").to_numpy()
        ids, bins = self.buildings["building_id"].to_numpy()[solved], len(self._edges) - 1
        return pd.DataFrame(
            {
                "building_id": ids.repeat(bins),
                "low": np.tile(self._edges[:-1], len(ids)),
                "high": np.tile(self._edges[1:], len(ids)),
                "cells": self._counts[solved].ravel().astype(np.int64),
            }
        )

    def __repr__(self) -> str:
        sizes = {name: len(getattr(self, name)) for name in ("buildings", *ANSWER_TABLES, "runs", "workers")}
        return f"<Results: {', '.join(f'{rows:,} rows of {name}' for name, rows in sizes.items() if rows)}>"


def _column(dataset: Any) -> Any:
    values = dataset[:]
    if values.dtype.kind != "S":
        return values
    return np.array([text.decode(errors="replace") for text in values.tolist()], object)


def _table(file: Any, name: str) -> pd.DataFrame:
    import pandas as pd

    if name in ANSWER_TABLES and name not in file:
        frame = pd.DataFrame(empty_table(ANSWER_TABLES[name]))
        frame.insert(0, "building_id", np.empty(0, object))
        return frame
    group = file[name]
    columns = {column: _column(group[column]) for column in group}  # items() would hide damage
    if len({len(values) for values in columns.values()}) > 1:
        raise ValueError(
            f"{file.filename} is damaged: the columns of {name} differ in length. Copy it again."
        )
    return pd.DataFrame(columns)


def _settings(file: Any) -> dict[str, Any]:
    settings = {
        name: value.decode() if isinstance(value, bytes) else np.asarray(value).tolist()
        for name, value in file.attrs.items()
        if name != "crc32_manifest"
    }
    if "whatif" in file:
        settings |= {name: file["whatif"][name][:].tolist() for name in file["whatif"]}
    return settings


def _check_version(file: Any, path: str) -> None:
    if "pack_version" in file.attrs:
        raise ValueError(f"{path} is a pack of plans, not a result file. heatfarm.Plans() reads packs.")
    if "format_version" not in file.attrs:
        raise ValueError(f"{path} is an HDF5 file, but not a result of heatfarm's.")
    if (version := file.attrs["format_version"]) > FORMAT_VERSION:
        raise ValueError(
            f"{path} has the format {version}, but this heatfarm reads up to {FORMAT_VERSION}. Upgrade it."
        )


def _journal_advice(path: str) -> str:
    return (
        "Its run is still going, or was killed. Wait for it, finish it with --resume, or get the rows so far "
        f"with 'heatfarm merge -o partial.h5 {shlex.quote(path)}'."
    )


def _check_journal(path: str) -> None:
    """The journal lies beside the file that a link leads to."""
    journal = f"{os.path.realpath(path)}.journal"
    if not os.path.exists(journal):
        return
    advice = _journal_advice(path)
    if not os.path.exists(path):
        raise MissingFileError(f"{path} has not been written yet: there is only its journal. {advice}")
    warn(f"a journal lies beside {path}, so the file holds an earlier result. {advice}")


def _warn_if_partial(results: Results, path: str) -> None:
    if pending := int((results.buildings["status"] == "pending").sum()):
        warn(
            f"{path} is partial: {pending:,} of its {len(results.buildings):,} buildings are pending. Finish "
            "it with --resume."
        )
    if results.settings.get("shards", 1) > 1:
        warn(
            f"{path} is partial: it is shard {results.settings['shard']} of {results.settings['shards']}. "
            "Join the shards with 'heatfarm merge'."
        )


def read(path: StrPath) -> Results:
    """Reads a result file of `heatfarm run`, `whatif`, `scale` or `merge`, from any release.

    It warns if buildings are pending or in other shards, or if a journal with newer rows lies beside it.

    >>> results = read("results.h5")
    >>> results.settings["method"], set(results.buildings.status)
    ('jacobi', {'solved'})
    """
    name = as_path(path, "path")
    _check_journal(name)
    if first_bytes(name) != HDF5_MAGIC:
        if name.endswith(".journal"):
            raise ValueError(f"{name} is a journal. {_journal_advice(name.removesuffix('.journal'))}")
        raise ValueError(f"{name} is not a result file. Name the HDF5 file that was given to -o.")
    with reading_hdf5(name) as file:
        _check_version(file, name)
        results = Results(
            **{table: _table(file, table) for table in ("buildings", *ANSWER_TABLES, "runs", "workers")},
            settings=_settings(file),
            _counts=file["histogram/counts"][:],
            _edges=file["histogram/edges"][:],
        )
    _warn_if_partial(results, name)
    return results

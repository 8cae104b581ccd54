"""What users pass as a plan, turned into the arrays and the packed bytes that the library takes."""

import ctypes
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _library as library

Field = NDArray[np.float64]
Mask = NDArray[np.bool_]
Plan = tuple[Field, Mask]
PlanLike = tuple[ArrayLike, ArrayLike]

CELL_LIMIT = 1 << 28


def shape_text(array: NDArray[Any]) -> str:
    return " × ".join(map(str, array.shape))


def _as_grid(values: ArrayLike, name: str) -> NDArray[Any]:
    try:
        array = np.asarray(values)
    except ValueError as error:
        raise ValueError(f"{name} is not a grid of numbers: {error}") from None
    if array.dtype.kind not in "biuf":
        found = f"holds {array.dtype}" if array.ndim else f"is of type {type(values).__name__}"
        raise TypeError(f"{name} {found}, but must be an array of real numbers.")
    if array.ndim != 2:
        raise ValueError(f"{name} has the shape {array.shape}, but a floorplan has two dimensions.")
    if array.size > CELL_LIMIT:
        raise ValueError(f"{name} is {shape_text(array)}, but a plan has {CELL_LIMIT} cells at most.")
    return array


def as_field(values: ArrayLike, name: str) -> Field:
    """In C order and aligned, and a copy only if that takes one."""
    array = _as_grid(values, name)
    if array.dtype.kind == "b":
        raise TypeError(f"{name} holds booleans, not temperatures. Check that it is not the interior's mask.")
    return np.require(array, np.float64, ["C", "A"])


def as_mask(values: ArrayLike, name: str, *, any_integer: bool = True) -> Mask:
    """Floats must be 0 or 1, since others are most likely the temperatures. So must a file's integers."""
    array = _as_grid(values, name)
    mask = np.ascontiguousarray(array, np.bool_)
    if array.dtype.kind == "f" or (array.dtype.kind != "b" and not any_integer):
        wrong = array != mask
        if wrong.any():
            row, column = np.unravel_index(wrong.argmax(), wrong.shape)
            raise ValueError(
                f"{name} holds {array[row, column]} at row {row}, column {column}, but a mask holds only 0 "
                "and 1. Check that it is not the domain."
            )
    return mask


def has_ring(domain: Field, interior: Mask) -> bool:
    return domain.shape == (interior.shape[0] + 2, interior.shape[1] + 2)


def as_plan(
    domain: ArrayLike, interior: ArrayLike, domain_name: str = "domain", interior_name: str = "interior"
) -> Plan:
    """Both with one shape. As in the program, a ring of zeros around the domain is dropped."""
    field, mask = as_field(domain, domain_name), as_mask(interior, interior_name)
    if has_ring(field, mask):
        if field[[0, -1]].any() or field[:, [0, -1]].any():
            raise ValueError(
                f"{domain_name} has one more ring of cells than {interior_name}, and that ring is not all 0. "
                "Pad the mask to the domain's shape, with numpy.pad(mask, 1)."
            )
        field = np.ascontiguousarray(field[1:-1, 1:-1])
    if field.shape != mask.shape:
        raise ValueError(
            f"{interior_name} has the shape {shape_text(mask)}, but {domain_name} has {shape_text(field)}. "
            "Give both one shape."
        )
    if field.size == 0:
        raise ValueError(f"{domain_name} is {shape_text(field)}, but a plan has at least one cell.")
    return field, mask


def from_pair(pair: PlanLike) -> Plan:
    try:
        domain, interior = pair
    except (TypeError, ValueError):
        raise TypeError(f"a plan is a pair (domain, interior), but this is {type(pair).__name__}.") from None
    return as_plan(domain, interior)


def describe(plan: Plan) -> library.CPlan:
    """The structure only points at the arrays, so keep them."""
    domain, interior = plan
    rows, cols = domain.shape
    return library.CPlan(rows=rows, cols=cols, domain=domain.ctypes.data, interior=interior.ctypes.data)


# ctypes.string_at() takes its size as an int, and the largest plan has more bytes than that.
_bytes_at: Callable[[ctypes.c_void_p, int], bytes] = ctypes.PYFUNCTYPE(
    ctypes.py_object, ctypes.c_void_p, ctypes.c_ssize_t
)(("PyBytes_FromStringAndSize", ctypes.pythonapi))


def pack(plan: Plan) -> bytes:
    """Raises ValueError for a plan that cannot be solved."""
    packed, size = ctypes.c_void_p(), ctypes.c_size_t()
    try:
        library.call(library.pack, describe(plan), packed, size)
        return _bytes_at(packed, size.value)
    finally:
        library.free(packed)


def empty_plan(rows: int, cols: int) -> Plan:
    return np.empty((rows, cols), np.float64), np.empty((rows, cols), np.bool_)


def unpack(packed: bytes) -> Plan:
    rows, cols = ctypes.c_int32(), ctypes.c_int32()
    library.call(library.packed_shape, packed, len(packed), rows, cols)
    domain, interior = empty_plan(rows.value, cols.value)
    library.call(library.unpack, packed, len(packed), rows, cols, domain.ctypes.data, interior.ctypes.data)
    return domain, interior

"""Where plans come from: a pack, a folder, a zip, or a mapping in memory."""

import abc
from collections.abc import Collection, Generator, Mapping, Sequence
from typing import Any

from . import _arrays as arrays
from ._arrays import Plan, PlanLike

# What makes a failed row of one plan. Anything else is no fault of the plan's, and ends the call.
PLAN_FAULTS = (ValueError, TypeError, MemoryError, OSError)


def explain(fault: BaseException) -> str:
    return str(fault) or type(fault).__name__


class Source(abc.ABC):
    ids: list[Any]  # its own list, in order
    known: Collection[Any]  # all that it has plans for

    @abc.abstractmethod
    def load(self, building: Any) -> Plan:
        """Raises one of PLAN_FAULTS, which names the file."""

    def locate(self, building: Any) -> str:
        """What to put before the library's words about the plan."""
        return ""

    def pack(self, building: Any) -> bytes | str:
        """The packed plan, or else why it cannot be solved."""
        try:
            plan = self.load(building)
        except PLAN_FAULTS as fault:
            return explain(fault)
        try:
            return arrays.pack(plan)
        except (ValueError, MemoryError) as fault:
            return self.locate(building) + explain(fault)

    def stream(self, ids: Sequence[Any]) -> Generator[bytes | str, None, None]:
        """The same for each of these, in order. A packed plan is small, and no one else can change it."""
        yield from map(self.pack, ids)


class MappingSource(Source):
    def __init__(self, plans: Mapping[Any, PlanLike]) -> None:
        self.plans = plans
        self.known = dict.fromkeys(plans)
        self.ids = list(self.known)

    def load(self, building: Any) -> Plan:
        try:
            pair = self.plans[building]
        except (ValueError, MemoryError):
            raise
        except Exception as fault:  # a lazy mapping's reader may raise anything for a damaged file
            if isinstance(fault, KeyError) and building not in self.known:
                raise ValueError(f"there is no plan {building!r}. Check the ID.") from None
            raise ValueError(f"reading it raised {type(fault).__name__}: {fault}") from fault
        return arrays.from_pair(pair)

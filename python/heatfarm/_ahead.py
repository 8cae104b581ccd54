"""Mapping on threads. The standard executor takes no work once the main thread has ended, and Ctrl-C can
leave its locks in disorder. A SimpleQueue has neither fault."""

import collections
import threading
from collections.abc import Callable, Generator, Iterable
from queue import SimpleQueue
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


def map_ahead(
    function: Callable[[Item], Result], items: Iterable[Item], threads: int
) -> Generator[Result, None, None]:
    """As map(), with two items under way for each thread. Closing it early does not wait for those."""
    tasks: SimpleQueue[tuple[Item, SimpleQueue[Result | BaseException]] | None] = SimpleQueue()
    replies: collections.deque[SimpleQueue[Result | BaseException]] = collections.deque()

    def work() -> None:
        while task := tasks.get():
            item, reply = task
            try:
                reply.put(function(item))
            except BaseException as fault:
                reply.put(fault)
        tasks.put(None)  # for the next thread

    def take() -> Result:
        if isinstance(result := replies.popleft().get(), BaseException):
            raise result
        return result

    pool = [threading.Thread(target=work, name="heatfarm-read") for _ in range(threads)]
    try:
        for thread in pool:
            thread.start()
        for item in items:
            replies.append(SimpleQueue())
            tasks.put((item, replies[-1]))
            if len(replies) > 2 * threads:
                yield take()
        while replies:
            yield take()
    finally:
        tasks.put(None)
    for thread in pool:
        thread.join()

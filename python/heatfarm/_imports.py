"""Importing slow packages in the middle of a call."""

import concurrent.futures.thread  # noqa: F401  pandas needs it, and it cannot load once the main thread ends
import importlib
import sys

from ._ahead import map_ahead


def load(name: str) -> None:
    """Waits while another thread imports it, since Ctrl-C in the import would leave it broken for good."""
    if name not in sys.modules:
        list(map_ahead(importlib.import_module, [name], threads=1))

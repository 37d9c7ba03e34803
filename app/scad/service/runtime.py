"""Keeps the interpreter, BLAS and the allocator out of a server's way."""

import ctypes
import gc

from threadpoolctl import threadpool_limits

_malloc_trim = getattr(ctypes.CDLL(None), "malloc_trim", None)


def settle() -> None:
    """For a process that has loaded its model and is about to serve."""
    # The detectors' products are small, and an idle BLAS thread spins on a core the model needs.
    threadpool_limits(1, "blas")
    # Full collections would walk every imported module, with the event loop stopped.
    gc.collect()
    gc.freeze()
    if _malloc_trim:  # glibc would keep what loading freed
        _malloc_trim(0)


def give_back() -> None:
    """Returns a replaced model's memory to the system."""
    gc.unfreeze()
    settle()

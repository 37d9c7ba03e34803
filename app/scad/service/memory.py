"""Returns a replaced model's memory to the system. glibc would keep it, more with each reload."""

import asyncio
import ctypes
import weakref

POLL_SECONDS = 0.25

_malloc_trim = getattr(ctypes.CDLL(None), "malloc_trim", None)


def give_back_after(owner: object) -> None:
    """Trims the heap once nothing refers to `owner`."""
    loop, alive = asyncio.get_running_loop(), weakref.ref(owner)

    def poll() -> None:
        if alive() is not None:
            loop.call_later(POLL_SECONDS, poll)
        elif _malloc_trim:
            loop.run_in_executor(None, _malloc_trim, 0)

    poll()

"""glibc keeps what is freed, in a heap for each thread. Loading a model frees a great deal."""

import ctypes
import platform

M_ARENA_MAX = -8
_GLIBC = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None


def share_one_heap() -> None:
    """For a process of our own, before it starts any thread."""
    if _GLIBC:
        _GLIBC.mallopt(M_ARENA_MAX, 1)


def return_freed_memory() -> None:
    if _GLIBC:
        _GLIBC.malloc_trim(0)

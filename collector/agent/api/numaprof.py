"""Places the memory of numpy arrays. Copy this file beside the program.

The functions work with or without numaprof, and numaprof.h explains each. They never read or write
the array. They do nothing where libnuma.so.1 is not installed, or where the object is no array
that lies in one piece.
"""
from __future__ import annotations

import ctypes
import mmap
from typing import Any, Iterable, Sequence

# The kernel's MPOL_ and MADV_ numbers.
_DEFAULT, _PREFERRED, _INTERLEAVE, _MOVE = 0, 1, 3, 2
_HUGEPAGE, _NOHUGEPAGE, _COLD, _COLLAPSE = 14, 15, 20, 25

_NODES = 1024
_WORD_BITS = 8 * ctypes.sizeof(ctypes.c_ulong)
_MASK_BITS = ctypes.c_ulong(_NODES + 1)

_libc = ctypes.CDLL(None)
try:
    _numa: Any = ctypes.CDLL("libnuma.so.1")
except OSError:
    _numa = None

_Range = Sequence[ctypes.c_size_t]  # start and bytes


def _piece(array: Any, index: int = 0, count: int = 1) -> _Range:
    """One of `count` equal pieces of the whole pages of an array."""
    first = pages = 0
    if getattr(getattr(array, "flags", None), "forc", False):
        first = -(-array.ctypes.data // mmap.PAGESIZE)
        pages = max((array.ctypes.data + array.nbytes) // mmap.PAGESIZE - first, 0)
    begin, end = pages * index // count, pages * (index + 1) // count
    return [ctypes.c_size_t(number * mmap.PAGESIZE) for number in (first + begin, end - begin)]


def _mask(nodes: Iterable[int] = ()) -> Any:
    mask = (ctypes.c_ulong * (_NODES // _WORD_BITS))()
    for node in nodes:
        if 0 <= node < _NODES:
            mask[node // _WORD_BITS] |= 1 << node % _WORD_BITS
    return mask


def _bind(piece: _Range, mode: int, mask: Any) -> None:
    if _numa and (mode == _DEFAULT or any(mask)):
        _numa.mbind(*piece, mode, mask, _MASK_BITS, _MOVE)


def _split_at(address: int) -> None:
    """A huge page moves as a whole. Calling one of its small pages cold has the kernel split it."""
    if address % (mmap.PAGESIZE ** 2 // 8):
        _libc.madvise(ctypes.c_size_t(address), ctypes.c_size_t(mmap.PAGESIZE), _COLD)


def place_here(array: Any) -> None:
    if _numa:
        place(array, [_numa.numa_node_of_cpu(_libc.sched_getcpu())])


def place(array: Any, nodes: Sequence[int]) -> None:
    for index, node in enumerate(nodes):
        start, size = piece = _piece(array, index, len(nodes))
        _split_at(start.value)
        _split_at(start.value + size.value)
        _bind(piece, _PREFERRED, _mask([node]))


def interleave(array: Any, nodes: Sequence[int]) -> None:
    # Only the default policy moves every page, to where the thread's policy wants it.
    mode, before = ctypes.c_int(), _mask()
    if (not _numa or _numa.get_mempolicy(ctypes.byref(mode), before, _MASK_BITS, None, None)
            or _numa.set_mempolicy(_INTERLEAVE, _mask(nodes), _MASK_BITS)):
        return
    _bind(_piece(array), _DEFAULT, _mask())
    _numa.set_mempolicy(mode, before, _MASK_BITS)
    _bind(_piece(array), _INTERLEAVE, _mask(nodes))


def huge_pages(array: Any) -> None:
    _libc.madvise(*_piece(array), _HUGEPAGE)
    _libc.madvise(*_piece(array), _COLLAPSE)


def small_pages(array: Any) -> None:
    _libc.madvise(*_piece(array), _NOHUGEPAGE)

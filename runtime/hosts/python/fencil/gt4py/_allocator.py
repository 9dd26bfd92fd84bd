"""Aligned fields, in either layout."""

import dataclasses
import functools
import itertools
import weakref
from collections.abc import Sequence
from typing import Any, get_args

import numpy as np
from gt4py._core.definitions import DeviceType
from gt4py.next import common
from gt4py.next.custom_layout_allocators import BaseFieldBufferAllocator
from gt4py.storage.allocators import numpy_array_utils
from numpy.typing import NDArray

from fencil import _core
from fencil._words import Layout

_LINE = 64
_LARGE = 1 << 17
_starts = itertools.count()


def _empty(shape: tuple[int], dtype: np.dtype[np.uint8]) -> NDArray[np.uint8]:
    """Large blocks start at different offsets, or like elements of all would share a cache set."""
    skipped = next(_starts) % 61 * 17 * _LINE if shape[0] >= _LARGE else 0
    return np.empty(skipped + int(shape[0]), dtype)[skipped:]


def _order(layout: Layout, dimensions: Sequence[common.Dimension]) -> tuple[int, ...]:
    """Slots are outermost, as in the fields that fencil owns."""
    kinds = common.DimensionKind
    vertical = 3 if layout == "vertical" else 1
    depth = {kinds.LOCAL: 0, kinds.HORIZONTAL: 2, kinds.VERTICAL: vertical}
    order = sorted(range(len(dimensions)), key=lambda n: depth[dimensions[n].kind])
    return tuple(order.index(n) for n in range(len(dimensions)))


class _Allocator(BaseFieldBufferAllocator):  # type: ignore[misc]
    def __gt_allocate__(self, domain: common.Domain, dtype: Any, *rest: Any, **named: Any) -> Any:
        """Rows of up to half a cache line are packed, since padding would multiply their size."""
        order = self.layout_mapper(domain.dims)
        row = domain.shape[order.index(max(order))] if order else 0
        is_short = 0 < 2 * row * dtype.byte_size <= _LINE
        chosen = dataclasses.replace(self, byte_alignment=dtype.byte_size) if is_short else self
        buffer = BaseFieldBufferAllocator.__gt_allocate__(chosen, domain, dtype, *rest, **named)
        array = buffer.ndarray
        # With an `aligned_index`, the next row may start in the same line.
        if not is_short and array.ctypes.data % _LINE == 0:
            weakref.finalize(array, _core.set_padded, id(array), False)
            _core.set_padded(id(array), True)
        return buffer


@functools.cache
def allocator(layout: Layout) -> Any:
    if layout not in get_args(Layout):
        raise ValueError(f"`layout` cannot be {layout!r}\nnote: it is 'vertical' or 'horizontal'")
    return _Allocator(
        device_type=DeviceType.CPU,
        array_utils=dataclasses.replace(numpy_array_utils, empty=_empty),
        layout_mapper=functools.partial(_order, layout),
        byte_alignment=_LINE,
    )

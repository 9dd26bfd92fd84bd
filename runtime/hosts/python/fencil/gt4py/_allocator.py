"""Fields in the layout that runs fastest."""

import dataclasses
import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np
from gt4py._core.definitions import DeviceType
from gt4py.next import common
from gt4py.next.custom_layout_allocators import BaseFieldBufferAllocator
from gt4py.storage.allocators import numpy_array_utils
from numpy.typing import NDArray

_LINE = 64
_LARGE = 1 << 17
_starts = itertools.count()


def _empty(shape: tuple[int], dtype: np.dtype[np.uint8]) -> NDArray[np.uint8]:
    """Large blocks start at different offsets, or like elements of all would share a cache set."""
    skipped = next(_starts) % 61 * 17 * _LINE if shape[0] >= _LARGE else 0
    return np.empty(skipped + int(shape[0]), dtype)[skipped:]


def _layout(dimensions: Sequence[common.Dimension]) -> tuple[int, ...]:
    """The vertical is contiguous, and slots are outermost, as in the fields that fencil owns."""
    kinds = common.DimensionKind
    depth = {kinds.LOCAL: 0, kinds.HORIZONTAL: 1, kinds.VERTICAL: 2}
    order = sorted(range(len(dimensions)), key=lambda n: depth[dimensions[n].kind])
    return tuple(order.index(n) for n in range(len(dimensions)))


allocator: Any = BaseFieldBufferAllocator(
    device_type=DeviceType.CPU,
    array_utils=dataclasses.replace(numpy_array_utils, empty=_empty),
    layout_mapper=_layout,
    byte_alignment=_LINE,
)

"""Memory for the peers, as good as fencil's own: aligned, padded, and on huge pages."""

import itertools
import mmap
from collections.abc import Sequence

import numpy as np

from bench.job import Array, Job

LINE = 64
PAGE = 4096
HUGE_PAGE = 2 << 20
_blocks = itertools.count()


def huge_bytes(size: int) -> Array:
    """Each block starts elsewhere in its page, so that equal indices do not share a cache set."""
    stagger = next(_blocks) % 50 * 21 * LINE
    block = mmap.mmap(-1, size + stagger + 2 * HUGE_PAGE, mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS)
    block.madvise(mmap.MADV_HUGEPAGE)
    whole = np.frombuffer(block, np.uint8)
    start = -whole.ctypes.data % HUGE_PAGE + stagger
    return whole[start : start + size]


def placed(values: Array, axes: Sequence[str], layout: str) -> Array:
    """A copy in which levels or slots are innermost ("vertical") or outermost ("horizontal")."""
    order = list(range(values.ndim))
    if layout == "horizontal" and order and axes[-1] not in ("J", "Cell", "Edge", "Vertex"):
        order.insert(0, order.pop())
    strides = [0] * values.ndim
    size = values.itemsize
    for dimension in reversed(order):
        strides[dimension] = size
        size *= values.shape[dimension]
        if size >= PAGE:
            size += -size % LINE
            size += 3 * LINE if size % PAGE == 0 else 0
    array: Array = np.ndarray(values.shape, values.dtype, huge_bytes(size).data, strides=strides)
    array[...] = values
    return array


def parameters(job: Job, layout: str) -> dict[str, Array]:
    return {name: placed(job.initial(name), axes, layout) for name, axes in job.axes.items()}


def tables(job: Job, layout: str) -> dict[str, Array]:
    return {name: placed(job.initial(name), ["element", name], layout) for name in job.tables}


def intermediate(job: Job, location: str, layout: str) -> Array:
    axes = [location, "K"] if job.sizes["K"] > 1 else [location]
    return placed(np.zeros([job.sizes[axis] for axis in axes], job.dtype), axes, layout)


def layouts(job: Job) -> list[str]:
    """Those that differ. On a single level of a mesh, they differ in the tables and weights."""
    return ["vertical", "horizontal"] if job.tables or job.sizes["K"] > 1 else ["horizontal"]

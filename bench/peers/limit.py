"""The limit: limit.cpp, in each of the ways that may be the fastest on some machine."""

import ctypes
import itertools
from functools import partial

import numpy as np

from bench.job import Array, Job
from bench.peers import arrays, native
from bench.peers.serve import Variant, Variants, serve

# Pairs of read and write streams.
STREAMS = [(1, 1), (2, 1), (2, 2), (4, 1), (4, 2), (8, 1)]
MOST_STREAMS = 8
BURSTS = [8, 64]
PREFETCHES = [0, 32]


class Traffic(ctypes.Structure):
    _fields_ = (
        ("input", ctypes.c_void_p),
        ("input_lines", ctypes.c_int64),
        ("output", ctypes.c_void_p),
        ("output_lines", ctypes.c_int64),
        ("in_place", ctypes.c_int64),
        ("threads", ctypes.c_int64),
        ("read_streams", ctypes.c_int64),
        ("write_streams", ctypes.c_int64),
        ("burst", ctypes.c_int64),
        ("prefetch", ctypes.c_int64),
        ("non_temporal", ctypes.c_int64),
    )


def words(size: int, threads: int) -> Array:
    """About `size` bytes. An odd number of lines per stream keeps them in different cache sets."""
    unit = threads * MOST_STREAMS * arrays.LINE
    return arrays.huge_bytes((size // unit | 1) * unit).view(np.int64)


def variants_of(job: Job) -> Variants:
    move_bytes = native.load(job.cache, "limit").move_bytes
    move_bytes.restype = ctypes.c_int64
    source = words(job.read_bytes, job.threads)
    source[:] = np.random.default_rng(0).integers(1 << 62, size=source.size)
    target = words(job.written_bytes, job.threads)
    target[:] = 0

    def make(*settings: int) -> Variant:
        traffic = Traffic(
            source.ctypes.data,
            source.nbytes // arrays.LINE,
            target.ctypes.data,
            target.nbytes // arrays.LINE,
            job.in_place,
            job.threads,
            *settings,
        )
        step = partial(move_bytes, ctypes.pointer(traffic))

        def verify() -> None:
            target[:] = 0
            if step() != np.bitwise_xor.reduce(source) or not target.all():
                raise RuntimeError("the limit left out some bytes")

        return Variant(step, {}, verify)

    return {
        f"{'non-temporal' if past_caches else 'plain'} stores, {reads}+{writes} streams, "
        f"burst {burst}, prefetch {ahead}": partial(make, reads, writes, burst, ahead, past_caches)
        for (reads, writes), burst, ahead, past_caches in itertools.product(
            STREAMS, BURSTS, PREFETCHES, (False, True)
        )
    }


if __name__ == "__main__":
    serve(variants_of)

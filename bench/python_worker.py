"""A worker for bench/calls.py: fencil's Python package, on NumPy arrays."""

from pathlib import Path

import numpy as np

import fencil
from bench.job import Job
from bench.peers.serve import Variant, Variants, serve


def variants_of(job: Job) -> Variants:
    runtime = fencil.Runtime(threads=job.threads)
    function = fencil.load(Path(job.source), runtime=runtime)[job.entry]
    arrays = {name: np.array(job.initial(name)) for name in job.axes}
    outputs = {name: arrays[name] for name in job.outputs}
    return {
        "bound": lambda: Variant(function.bind(**arrays), outputs),
        "one-shot": lambda: Variant(lambda: function(**arrays), outputs),
    }


if __name__ == "__main__":
    serve(variants_of)

"""Plain C++ with OpenMP: the kernels of cartesian.cpp and mesh.cpp."""

import ctypes
from functools import partial

from bench.job import Array, Job
from bench.peers import arrays, native
from bench.peers.serve import Variant, Variants, serve

Triple = ctypes.c_int64 * 3
INTERMEDIATES = {
    "nabla": ["Edge"],
    "nabla2": ["Cell", "Vertex"],
    "nabla2_level": ["Cell", "Vertex"],
    "nabla4": ["Cell", "Vertex"],
}


class Argument(ctypes.Structure):
    _fields_ = (("data", ctypes.c_void_p), ("shape", Triple), ("stride", Triple))


def describe(array: Array) -> Argument:
    strides = (stride // array.itemsize for stride in array.strides)
    argument = Argument(array.ctypes.data, Triple(*array.shape), Triple(*strides))
    argument.owner = array
    return argument


def make(job: Job, layout: str) -> Variant:
    stem = "mesh" if job.tables else "cartesian"
    # By default g++ leaves the larger lambdas as calls, and their loops scalar.
    options = [f"-DLEVELS={job.sizes['K']}", "-finline-limit=10000"]
    kernel = native.load(job.cache, stem, *options)[f"{job.entry}_{layout}"]
    fields = arrays.parameters(job, layout)
    scratch = [arrays.intermediate(job, at, layout) for at in INTERMEDIATES.get(job.entry, [])]
    described = list(
        map(describe, [*fields.values(), *arrays.tables(job, layout).values(), *scratch])
    )
    return Variant(
        lambda: kernel((Argument * len(described))(*described)),
        {name: fields[name] for name in job.outputs},
    )


def variants_of(job: Job) -> Variants:
    return {layout: partial(make, job, layout) for layout in arrays.layouts(job)}


if __name__ == "__main__":
    serve(variants_of)

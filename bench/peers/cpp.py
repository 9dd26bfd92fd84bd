"""Plain C++ with OpenMP: the kernels of cartesian.cpp and mesh.cpp."""

import ctypes
from functools import cache, partial

from bench.job import Array, Job
from bench.peers import arrays, native
from bench.peers.serve import Variant, Variants, serve

Triple = ctypes.c_int64 * 3
INTERMEDIATES = {
    "nabla": ["Edge"],
    "nabla2": ["Cell", "Vertex"],
    "nabla2_level": ["Cell", "Vertex"],
    "nabla4": ["Cell", "Vertex"],
    "poisson": ["Cell", "Cell", "Cell"],
}


class Argument(ctypes.Structure):
    _fields_ = (("data", ctypes.c_void_p), ("shape", Triple), ("stride", Triple))


def describe(array: Array) -> Argument:
    strides = (stride // array.itemsize for stride in array.strides)
    argument = Argument(array.ctypes.data, Triple(*array.shape), Triple(*strides))
    argument.owner = array
    return argument


def variants_of(job: Job) -> Variants:
    @cache
    def operands(layout: str) -> tuple[dict[str, Array], list[Argument]]:
        fields = arrays.parameters(job, layout)
        tables = arrays.tables(job, layout)
        scratch = [arrays.intermediate(job, at, layout) for at in INTERMEDIATES.get(job.entry, [])]
        return fields, list(map(describe, [*fields.values(), *tables.values(), *scratch]))

    def make(layout: str, flags: list[str]) -> Variant:
        stem = "mesh" if job.tables else "cartesian"
        # Every lambda has to be inlined, or its loop stays scalar.
        options = [f"-DLEVELS={job.sizes['K']}", "-finline-limit=10000", *flags]
        kernel = native.load(job.cache, stem, *options)[f"{job.entry}_{layout}"]
        fields, described = operands(layout)
        return Variant(
            lambda: kernel((Argument * len(described))(*described)),
            {name: fields[name] for name in job.outputs},
        )

    return {
        layout + width: partial(make, layout, flags)
        for layout in arrays.layouts(job)
        for width, flags in native.WIDTHS.items()
    }


if __name__ == "__main__":
    serve(variants_of)

"""Halide, compiled ahead of time for fixed sizes and strides, so that it can be cached."""

import ctypes
import tempfile
from dataclasses import dataclass
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

import halide as hl
import numpy as np

from bench.job import Array, Job
from bench.peers import arrays, halide_programs, native
from bench.peers.halide_programs import Algorithm, Space
from bench.peers.native import WITHOUT_AVX512
from bench.peers.serve import Variant, Variants, serve

AUTOSCHEDULERS = ("Adams2019", "Mullapudi2016")
HOST = "x86-64-linux-sse41-avx-avx2-fma-f16c" if WITHOUT_AVX512 else "host"
TARGET = hl.Target(f"{HOST}-no_asserts-no_bounds_query")
# Around the inputs of red-black. A whole vector, to keep the rows aligned.
MARGIN = 8


class Dimension(ctypes.Structure):
    _fields_ = tuple((name, ctypes.c_int32) for name in ("min", "extent", "stride", "flags"))


class RawBuffer(ctypes.Structure):
    """halide_buffer_t"""

    _fields_ = (
        ("device", ctypes.c_uint64),
        ("device_interface", ctypes.c_void_p),
        ("host", ctypes.c_void_p),
        ("flags", ctypes.c_uint64),
        ("type_code", ctypes.c_uint8),
        ("type_bits", ctypes.c_uint8),
        ("type_lanes", ctypes.c_uint16),
        ("dimensions", ctypes.c_int32),
        ("dim", ctypes.POINTER(Dimension)),
        ("padding", ctypes.c_void_p),
    )


@dataclass
class Operand:
    array: Array
    # The first index of I and J.
    first: int = 0

    @property
    def dimensions(self) -> list[tuple[int, int, int]]:
        """Minimum, extent and stride, from the innermost."""
        array = self.array
        order = sorted(range(array.ndim), key=lambda d: array.strides[d])
        return [
            (self.first if d < 2 else 0, array.shape[d], array.strides[d] // array.itemsize)
            for d in order
        ]

    def constrain(self, parameter: Any) -> None:
        parameter.set_host_alignment(
            arrays.LINE if self.array.ctypes.data % arrays.LINE == 0 else 4
        )
        for d, (first, extent, stride) in enumerate(self.dimensions):
            parameter.dim(d).set_bounds(first, extent).set_stride(stride)
            parameter.dim(d).set_estimate(first, extent)

    def raw(self) -> RawBuffer:
        float_code = 2
        shape = (Dimension * self.array.ndim)(*(Dimension(*d) for d in self.dimensions))
        element = (float_code, 8 * self.array.itemsize, 1)
        buffer = RawBuffer(0, None, self.array.ctypes.data, 0, *element, self.array.ndim, shape)
        buffer.owner = self.array
        return buffer


class Problem:
    """A workload in one layout."""

    def __init__(self, job: Job, layout: str) -> None:
        self.job = job
        self.layout = layout
        self.fields = arrays.parameters(job, layout)
        self.inputs = {n: Operand(a) for n, a in self.fields.items() if job.file(n).exists()}
        self.outputs = [Operand(self.fields[name]) for name in job.outputs]
        if job.entry == "red_black":
            for name in self.inputs:
                wider = arrays.placed(np.pad(self.fields[name], MARGIN), job.axes[name], layout)
                self.inputs[name] = Operand(wider, -MARGIN)
        if job.entry.startswith("hdiff"):
            self.outputs = [Operand(self.fields["out"][2:-2, 2:-2], 2)]

    def define(self) -> tuple[list[Any], Algorithm]:
        element = hl.Float(8 * np.dtype(self.job.dtype).itemsize)
        parameters = {n: hl.ImageParam(element, x.array.ndim, n) for n, x in self.inputs.items()}
        space = Space(
            self.layout == "vertical", self.job.sizes, TARGET.natural_vector_size(element)
        )
        algorithm = halide_programs.ALGORITHMS[self.job.entry](space, parameters)
        for name, operand in self.inputs.items():
            operand.constrain(parameters[name])
        for function, operand in zip(algorithm.outputs, self.outputs, strict=True):
            operand.constrain(function.output_buffer())
            function.set_estimates([(first, extent) for first, extent, _ in operand.dimensions])
        return list(parameters.values()), algorithm

    def compile(self, schedule: str, library: Path) -> None:
        parameters, algorithm = self.define()
        pipeline = hl.Pipeline(algorithm.outputs)
        if schedule in AUTOSCHEDULERS:
            (plugin,) = Path(hl.__file__).parent.glob(f"*/libautoschedule_{schedule.lower()}.so")
            hl.load_plugin(str(plugin))
            settings = hl.AutoschedulerParams(schedule, {"parallelism": str(self.job.threads)})
            pipeline.apply_autoscheduler(TARGET, settings)
        else:
            algorithm.schedules[schedule]()
        with tempfile.TemporaryDirectory() as folder:
            pipeline.compile_to_object(f"{folder}/kernel.o", parameters, "kernel", TARGET)
            native.link(library, f"{folder}/kernel.o", "-pthread")

    def variant(self, schedule: str) -> Variant:
        operands = [*self.inputs.values(), *self.outputs]
        sources = [Path(name).read_text() for name in (__file__, halide_programs.__file__)]
        shapes = [operand.dimensions for operand in operands]
        key = (sources, version("halide"), schedule, self.job.threads, shapes)
        library = native.cached_name(self.job.cache, f"halide-{self.job.entry}", key)
        if not library.exists():
            self.compile(schedule, library)
        kernel = ctypes.CDLL(str(library)).kernel
        return Variant(
            partial(kernel, *(ctypes.pointer(operand.raw()) for operand in operands)),
            {name: self.fields[name] for name in self.job.outputs},
        )


def variants_of(job: Job) -> Variants:
    problems = [Problem(job, layout) for layout in arrays.layouts(job)]
    return {
        f"{problem.layout}, {schedule}": partial(problem.variant, schedule)
        for problem in problems
        for schedule in (*problem.define()[1].schedules, *AUTOSCHEDULERS)
    }


if __name__ == "__main__":
    serve(variants_of)

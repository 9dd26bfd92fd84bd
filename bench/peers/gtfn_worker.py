"""GT4Py's gtfn backend, in the horizontal layout, which is the one that its loop order follows."""

import inspect
import os
import sys
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from bench.job import Array, Job
from bench.peers import arrays, native
from bench.peers.serve import Variant, Variants, serve

LOCATION_OF = {"middle": "Edge", "once": "Edge", "div": "Cell", "curl": "Vertex"}
# How far from the sides of the grid hdiff assigns these.
HDIFF_RIMS = {"out": 2, "lap": 1}


def configure(job: Job) -> None:
    """GT4Py reads its settings when it is imported."""
    # Its own key leaves out the flags and the CPU.
    folder = native.cached_name(job.cache, "gtfn", native.TUNING).with_suffix("")
    folder.mkdir(exist_ok=True)
    os.environ |= {
        "GT4PY_BUILD_CACHE_DIR": str(folder),
        "GT4PY_BUILD_CACHE_LIFETIME": "persistent",
        "GT4PY_BUILD_JOBS": "0",
        "GT4PY_UNSTRUCTURED_HORIZONTAL_HAS_UNIT_STRIDE": str(int(bool(job.tables))),
        "CXX": "g++",
        "CXXFLAGS": " ".join(native.TUNING),
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
    }


def variants_of(job: Job) -> Variants:
    configure(job)
    import gt4py.next as gtx
    from gt4py.next import common

    from bench.peers import gtfn_programs as text

    dimensions = {"I": text.Y, "J": text.X, "K": text.K}
    dimensions |= {name: getattr(text, name) for name in ("Cell", "Edge", "Vertex")}
    dimensions |= {name: getattr(text, f"{name}Dim") for name in job.tables}
    stored = arrays.parameters(job, "horizontal")

    def wrap(array: Array, axes: list[str], rim: int = 0) -> Any:
        """Without a copy, which GT4Py's public constructors would make."""
        if axes[0] == "I":
            array = array[rim : job.sizes["I"] - rim, rim : job.sizes["J"] - rim].swapaxes(0, 1)
            axes = ["J", "I", *axes[2:]]
        first = {"I": rim, "J": rim}
        domain = {
            dimensions[axis]: (first.get(axis, 0), job.sizes[axis] - first.get(axis, 0))
            for axis in axes
        }
        return common._field(array, domain=gtx.domain(domain))

    def connectivity(name: str, table: Array) -> Any:
        offset = getattr(text, name)
        domain = gtx.domain(dict(zip(offset.target, table.shape, strict=True)))
        return common._connectivity(table, codomain=offset.source, domain=domain)

    @cache
    def argument(name: str) -> Any:
        rim = HDIFF_RIMS.get(name, 0) if job.entry.startswith("hdiff") else 0
        if name in stored:
            return wrap(stored[name], job.axes[name], rim)
        if name in LOCATION_OF:
            array = arrays.intermediate(job, LOCATION_OF[name], "horizontal")
            return wrap(array, [LOCATION_OF[name], "K"][: array.ndim])
        if name in ("odd_x", "odd_y"):
            axis = "J" if name == "odd_x" else "I"
            parity = np.arange(job.sizes[axis], dtype=np.int32) % 2
            return gtx.as_field([dimensions[axis]], parity)
        # A copy, because the sides of red-black's `half` are those of `u`.
        like, axes = next(iter(job.axes.items()))
        return wrap(arrays.placed(stored[like], axes, "horizontal"), axes, rim)

    tables = {name: connectivity(name, t) for name, t in arrays.tables(job, "horizontal").items()}

    def make(definition: Any) -> Variant:
        program = gtx.program(definition, backend=gtx.gtfn_cpu, static_domains=True)
        calls = [[argument(name) for name in inspect.signature(definition).parameters]]
        if job.entry == "nabla4":
            calls.append(calls[0].copy())
            calls[0][list(job.axes).index("out")] = calls[1][0] = argument("once")

        def step() -> None:
            for arguments in calls:
                program(*arguments, offset_provider=tables)

        return Variant(step, {name: stored[name] for name in job.outputs if job.axes[name]})

    programs = text.programs_for(job.entry, job.dtype)
    return {name: partial(make, definition) for name, definition in programs.items()}


if __name__ == "__main__":
    serve(variants_of)

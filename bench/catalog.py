"""The workloads: their programs, sizes and inputs."""

import math
import re
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from bench.job import Job
from bench.worker import THREADS, Worker

SOURCES = Path(__file__).parent / "workloads"
LOCATIONS = {"C": "Cell", "E": "Edge", "V": "Vertex"}


@dataclass(frozen=True)
class Workload:
    name: str
    source: Path
    entry: str
    # Each input is uniform in its range.
    inputs: dict[str, tuple[float, float]]
    outputs: tuple[str, ...] = ("out",)
    # Points along each horizontal axis, of a grid or of a torus.
    side: int = 256
    levels: int = 80
    # The k of icosahedral:R2Bk, which then replaces the torus.
    bisections: int | None = None
    tables: tuple[str, ...] = ()
    # The rim of points that is not assigned, and the fields that are not touched there.
    halo: int = 0
    interior: tuple[str, ...] = ()
    bandwidth_bound: bool = True
    # Whether fencil also runs it from tables, without a lattice.
    table_path: bool = False
    default_only: bool = False

    @property
    def mesh(self) -> str | None:
        if self.bisections is not None:
            return f"icosahedral:R2B{self.bisections}"
        return f"torus:{self.side}x{self.side}" if self.tables else None

    @property
    def domain(self) -> str:
        horizontal = self.mesh or f"{self.side}x{self.side}"
        return horizontal if self.levels == 1 else f"{horizontal} x {self.levels}"

    @property
    def variants(self) -> list[str]:
        """Of fencil, with the default first."""
        if self.default_only:
            return ["vertical"]
        layouts = ["vertical", "horizontal"] if self.levels > 1 else ["vertical"]
        return layouts + [f"{layout} tables" for layout in layouts if self.table_path]

    def small(self) -> "Workload":
        bisections = None if self.bisections is None else 3
        return replace(self, side=40, levels=min(self.levels, 16), bisections=bisections)


UNIT = (-1.0, 1.0)
POSITIVE = (0.5, 1.5)

HDIFF = Workload(
    "hdiff",
    SOURCES / "hdiff.fen",
    "hdiff",
    {"u": UNIT, "coeff": (0.01, 0.1)},
    halo=2,
    interior=("coeff", "out"),
)
NABLA2 = Workload(
    "nabla2",
    SOURCES / "nabla2.fen",
    "nabla2",
    {"vn": UNIT, "div_w": UNIT, "curl_w": UNIT, "inv_dual": POSITIVE, "inv_primal": POSITIVE},
    tables=("C2E", "V2E", "E2C", "E2V"),
    table_path=True,
)
WORKLOADS = [
    HDIFF,
    Workload(
        "tridiagonal",
        SOURCES / "tridiagonal.fen",
        "tridiagonal",
        {"lower": UNIT, "diagonal": (3.0, 4.0), "upper": UNIT, "rhs": UNIT},
    ),
    Workload(
        "divergence",
        SOURCES / "divergence.fen",
        "divergence",
        {"vn": UNIT, "div_w": UNIT},
        tables=("C2E",),
    ),
    Workload(
        "nabla",
        SOURCES / "nabla.fen",
        "nabla",
        {"p": UNIT, "face_x": UNIT, "face_y": UNIT, "outward": UNIT, "volume": POSITIVE},
        outputs=("out_x", "out_y"),
        tables=("E2V", "V2E"),
    ),
    NABLA2,
    replace(NABLA2, name="nabla4", entry="nabla4", table_path=False),
    replace(NABLA2, name="nabla2_sphere", bisections=6, table_path=False),
    replace(NABLA2, name="nabla2_level", entry="nabla2_level", bisections=8, levels=1),
    Workload(
        "red_black",
        SOURCES / "red_black.fen",
        "red_black",
        {"u": UNIT, "f": UNIT},
        outputs=("u", "residual"),
        side=4096,
        levels=1,
    ),
    replace(HDIFF, name="hdiff_float32", entry="hdiff_float32"),
    Workload(
        "moisture",
        SOURCES / "moisture.fen",
        "moisture",
        {"t": (220.0, 300.0), "p": (2e4, 1e5), "q": (1e-5, 1e-2)},
        bandwidth_bound=False,
    ),
]


def signature(workload: Workload) -> tuple[str, dict[str, list[str]]]:
    """The element type, which all parameters share, and the axes of each."""
    header = workload.source.read_text().split(f"fencil {workload.entry}(")[1].split(")")[0]
    parameters = re.findall(r"(\w+): (\w+)(?:\[(.*?)\])?", header)
    (dtype,) = {dtype for _, dtype, _ in parameters}
    return dtype, {name: re.findall(r"\w+", axes) for name, _, axes in parameters}


def make_job(workload: Workload, fencil: Worker, folder: Path, cache: Path) -> Job:
    """Has `fencil` open the mesh, and writes the tables and the inputs into `folder`."""
    sizes = {"I": workload.side, "J": workload.side, "K": workload.levels}
    missing = {}
    if workload.mesh:
        fencil.ask("tables", mesh=workload.mesh, names=workload.tables, folder=str(folder))
    for name in workload.tables:
        table = np.load(folder / f"{name}.npy")
        sizes[LOCATIONS[name[0]]], sizes[name] = table.shape
        sizes[LOCATIONS[name[-1]]] = int(table.max()) + 1
        # As in ICON, a missing neighbor repeats another with a weight of zero: no peer has to test.
        missing[name] = table < 0
        if missing[name].any():
            np.save(folder / f"{name}.npy", np.where(missing[name], table.max(1)[:, None], table))

    dtype, axes = signature(workload)
    shapes = {name: [sizes[axis] for axis in axes[name]] for name in axes}
    generator = np.random.default_rng(0)
    for name, (low, high) in workload.inputs.items():
        values = generator.uniform(low, high, shapes[name]).astype(dtype, copy=False)
        if axes[name][-1] in missing:
            values[missing[axes[name][-1]]] = 0
        np.save(folder / f"{name}.npy", values)

    def touched(name: str) -> int:
        rim = 2 * workload.halo if name in workload.interior else 0
        extents = (sizes[axis] - (rim if axis in ("I", "J") else 0) for axis in axes[name])
        return math.prod(extents) * np.dtype(dtype).itemsize

    return Job(
        source=str(workload.source),
        entry=workload.entry,
        dtype=dtype,
        threads=THREADS,
        axes=axes,
        shapes=shapes,
        sizes=sizes,
        outputs=list(workload.outputs),
        tables=list(workload.tables),
        folder=str(folder),
        cache=str(cache),
        read_bytes=sum(touched(name) for name in workload.inputs if name not in workload.outputs),
        written_bytes=sum(map(touched, workload.outputs)),
        in_place=any(name in workload.inputs for name in workload.outputs),
    )

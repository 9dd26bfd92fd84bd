"""Runs a test case of Williamson et al. (1992) for the shallow-water equations on the sphere.

Under mpirun it uses all the ranks.
"""

import argparse
import math
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import fencil

PROGRAM = Path(__file__).with_name("shallow_water.fen")
DAY = 86400
# The day on which the results of each case are published.
LAST_DAY = {2: 5, 5: 15}
# All that a restart needs.
FIELDS, SCALARS = ("h", "u", "ground"), ("case", "time", "dt")


class RunError(Exception):
    """Every rank raises it at the same point."""


def positive(text: str) -> float:
    if not 0 < float(text) < math.inf:
        raise argparse.ArgumentTypeError(f"{text} is not a positive number")
    return float(text)


def count(text: str) -> int:
    positive(text)
    return int(text)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument("--case", type=int, choices=LAST_DAY, help="2: steady flow; 5: a mountain")
    source.add_argument("--restart", metavar="FILE.nc", help="go on from a file of --out")
    add = parser.add_argument
    add("--mesh", default="icosahedral:R2B4", help="triangles on a sphere (default: %(default)s)")
    add("--days", type=positive, help="the day to end on (default: 5 in case 2, 15 in case 5)")
    add("--dt", type=positive, help="the step in seconds (default: the restart's, or by the mesh)")
    add("--every", type=positive, default=1, help="days between reports and files (default: 1)")
    add("--out", metavar="FILE.nc", help="write the state")
    add("--picture", metavar="FILE.png", help="draw the height of the surface")
    add("--threads", type=count, help="at most so many, on each rank")
    add("--no-colorize", action="store_true", help="read every neighbor from its table")
    return parser.parse_args()


class Model:
    """The fencils of the program, bound to one set of fields."""

    def __init__(self, mesh: fencil.Mesh, case: int | None, restart: str | None, dt: float | None):
        self._module = fencil.load(PROGRAM, mesh)
        if mesh.table("C2V").shape[1] != 3:
            raise RunError("the mesh is not one of triangles")
        measure = self._module.measure.initialize()
        measure()
        if not abs(measure.scalar("covered") - 1) < 1e-9:
            raise RunError("the mesh does not cover a sphere with acute triangles")
        geometry = [x for x in self._module.measure.parameters if x not in ("covered", "dt")]
        self._values: dict[str, object] = {name: measure.field(name) for name in geometry}

        if restart:
            self._values |= {name: f"{restart}:{name}" for name in FIELDS + SCALARS}
        else:
            self._values |= {"case": case, "time": 0, "dt": measure.scalar("dt")}
            self._bind("start")()
        if dt:
            self._values["dt"] = dt
        self.step = self._bind("step")
        self.diagnosis = self._bind("diagnose")

    def _bind(self, name: str) -> fencil.BoundCall:
        function = self._module[name]
        given = {key: x for key, x in self._values.items() if key in function.parameters}
        call = function.initialize(**given)
        self._values |= {key: call.field(key) for key in FIELDS}
        return call

    def diagnose(self) -> dict[str, float]:
        self.diagnosis.update(time=self.step.scalar("time"))
        self.diagnosis()
        names = ("days", "courant", "mass", "energy", "l2", "linf")
        found = {name: self.diagnosis.scalar(name) for name in names}
        if not math.isfinite(found["courant"]):
            raise RunError(f"the flow has blown up by day {found['days']:g}; try a smaller --dt")
        return found

    def save(self, state: str | None, picture: str | None) -> None:
        files = dict.fromkeys(FIELDS + SCALARS, state) if state else {}
        self.diagnosis.save(**files, **({"surface": picture} if picture else {}))


def simulate(arguments: argparse.Namespace, runtime: fencil.Runtime) -> Iterator[str]:
    """Gives a line of progress as soon as there is one."""
    mesh = fencil.Mesh(arguments.mesh, colorize=not arguments.no_colorize, runtime=runtime)
    model = Model(mesh, arguments.case, arguments.restart, arguments.dt)
    case, dt = model.diagnosis.scalar("case"), model.step.scalar("dt")
    first = model.diagnose()
    end = arguments.days or LAST_DAY[case]
    steps = round((end - first["days"]) * DAY / dt)
    if steps < 0:
        raise RunError(f"{arguments.restart} is at day {first['days']:g}, which is past --days")
    model.save(arguments.out, arguments.picture)
    yield (
        f"case {case} on {mesh.count('Vertex')} hexagons: {steps} steps of {dt:g} s; "
        f"ranks: {runtime.ranks}, threads on each: {runtime.threads}"
    )
    errors = ["l2", "linf"] if case == 2 else []
    titles = ["day", "ms/step", "courant", "mass", "energy", *errors]
    yield " ".join(f"{title:>11}" for title in titles)

    model.step.compile()
    interval = max(1, round(arguments.every * DAY / dt))
    for done in range(0, steps, interval):
        batch = min(interval, steps - done)
        began = time.perf_counter()
        model.step.run(batch)
        ms = (time.perf_counter() - began) / batch * 1e3
        now = model.diagnose()
        model.save(arguments.out, arguments.picture)
        drifts = [(now[name] - first[name]) / first[name] for name in ("mass", "energy")]
        columns = [f"{x:11.3f}" for x in (now["days"], ms, now["courant"])]
        yield " ".join(columns + [f"{x:11.3e}" for x in drifts + [now[name] for name in errors]])


def main() -> int:
    arguments = parse_arguments()
    runtime = fencil.Runtime(threads=arguments.threads, mpi=True)
    speaks = runtime.rank == 0
    status = 0
    try:
        for line in simulate(arguments, runtime):
            if speaks:
                print(line, flush=True)
    except (fencil.Error, RunError) as error:
        status = 1
        if speaks:
            print(error if isinstance(error, fencil.Error) else f"error: {error}", file=sys.stderr)
    except KeyboardInterrupt:
        # Not finalized, since the other ranks may not know of it.
        return 130
    runtime.finalize()
    return status


if __name__ == "__main__":
    sys.exit(main())

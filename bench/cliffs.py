"""Looks for programs whose default plan is slow. Each is timed as it was written, with every name
stored in a temporary, and autotuned."""

import argparse
import random
import statistics
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import netCDF4
import numpy as np
from scipy.spatial import ConvexHull

import fencil
from bench.deep_programs import deep_program
from bench.launch import scratch_folder
from bench.worker import THREADS

LAYOUTS: list[Literal["vertical", "horizontal"]] = ["vertical", "horizontal"]
IRREGULAR_POINTS = {"irregular_small.nc": 1_500, "irregular_large.nc": 15_000}
# The ways take turns for at least so many rounds, and for at least so many seconds.
ROUNDS = 7
SECONDS = 0.3


@dataclass
class Finding:
    seed: int
    setting: str
    default_ms: float
    stored_ms: float
    tuned_ms: float | None


def write_irregular_mesh(path: Path, count: int) -> None:
    """Triangles between random points on a sphere, which are numbered band by band."""
    points = np.random.default_rng(count).normal(size=(count, 3))
    points /= np.linalg.norm(points, axis=1, keepdims=True)
    lon, lat = np.degrees([np.arctan2(points[:, 1], points[:, 0]), np.arcsin(points[:, 2])])
    order = np.lexsort((lon, np.floor(lat * np.sqrt(count) / 200)))
    triangles = ConvexHull(points[order]).simplices
    with netCDF4.Dataset(path, "w") as file:
        for name, length in (("node", count), ("face", len(triangles)), ("corner", 3)):
            file.createDimension(name, length)
        file.createVariable("mesh", "i4").setncatts(
            {
                "cf_role": "mesh_topology",
                "topology_dimension": 2,
                "node_coordinates": "lon lat",
                "face_node_connectivity": "corners",
            }
        )
        for name, values, units in (("lon", lon, "degrees_east"), ("lat", lat, "degrees_north")):
            file.createVariable(name, "f8", ("node",))[:] = values[order]
            file[name].setncattr("units", units)
        corners = file.createVariable("corners", "i4", ("face", "corner"))
        corners[:] = triangles[np.argsort(triangles.min(axis=1))]


def least_ms(calls: list[fencil.BoundCall]) -> list[float]:
    """The shortest run of each call. Each timed run follows another of the same call."""
    least = [float("inf")] * len(calls)
    start, rounds = time.perf_counter(), 0
    while rounds < ROUNDS or time.perf_counter() - start < SECONDS:
        for n, call in enumerate(calls):
            call()
            before = time.perf_counter()
            call()
            least[n] = min(least[n], 1e3 * (time.perf_counter() - before))
        rounds += 1
    return least


def examine(seed: int, name: str, mesh: fencil.Mesh, tunes: bool) -> Finding:
    program = deep_program(seed)
    choose = random.Random(seed)
    levels = choose.choice([8, 20, 60])
    layout = choose.choice(LAYOUTS)
    written, stored = (
        fencil.load(program.text(stores), mesh).deep.with_options(layout=layout)
        for stores in (False, True)
    )
    default = written.initialize({"K": levels}, **program.inputs())
    fields = {parameter: default.field(parameter) for parameter in written.parameters}

    def result(function: fencil.Function) -> bytes:
        function(**fields)
        return fields["out"].to_numpy().tobytes()

    # A name can be fused into a multiply-add and a stored value cannot, unless both are strict.
    pairs = [[each.with_options(strict=True) for each in (written, stored)]]
    calls = [default, stored.bind(**fields)]
    if tunes:
        tuned = written.with_options(autotune=True)
        pairs.append([written, tuned])
        calls.append(tuned.bind(**fields))
    if any(result(one) != result(other) for one, other in pairs):
        raise SystemExit(f"seed {seed}: the results differ")
    default_ms, stored_ms, *tuned_ms = least_ms(calls)
    setting = f"{len(program.stages)} stages, {name} x {levels}, {layout}"
    return Finding(seed, setting, default_ms, stored_ms, tuned_ms[0] if tunes else None)


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/find-cliffs", description=__doc__)
    parser.add_argument("meshes", nargs="*", help="mesh files to run on as well")
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--count", type=int, default=200)
    parser.add_argument("--threads", type=int, default=THREADS)
    parser.add_argument("--no-autotune", dest="autotune", action="store_false")
    options = parser.parse_args()

    findings = []
    print(f"{'seed':>5} {'':56} {'ms':>8} {'/ stored':>9} {'/ tuned':>8}")
    with scratch_folder() as folder:
        for name, count in IRREGULAR_POINTS.items():
            write_irregular_mesh(folder / name, count)
        runtime = fencil.Runtime(threads=options.threads, cache=folder / "cache")
        sources = ["icosahedral:R2B3", "icosahedral:R2B5"]
        sources += [str(folder / name) for name in IRREGULAR_POINTS] + options.meshes
        meshes = [(Path(each).name, fencil.Mesh(each, runtime=runtime)) for each in sources]
        for seed in range(options.first, options.first + options.count):
            found = examine(seed, *meshes[seed % len(meshes)], options.autotune)
            findings.append(found)
            tuned = f"{found.default_ms / found.tuned_ms:8.2f}" if found.tuned_ms else ""
            print(
                f"{seed:5} {found.setting:56} {found.default_ms:8.2f} "
                f"{found.default_ms / found.stored_ms:9.2f} {tuned}",
                flush=True,
            )
    over_stored = [found.default_ms / found.stored_ms for found in findings]
    print(
        f"Over storing every name: at most {max(over_stored):.2f}, "
        f"and {statistics.geometric_mean(over_stored):.2f} as a geometric mean."
    )
    if over_tuned := [found.default_ms / found.tuned_ms for found in findings if found.tuned_ms]:
        print(f"Over autotuning: {statistics.geometric_mean(over_tuned):.2f} as a geometric mean.")


if __name__ == "__main__":
    main()

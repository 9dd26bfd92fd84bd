"""Looks for programs whose default plan is slow. Each is timed as it was written, with every name
stored in a temporary, and autotuned."""

import argparse
import json
import os
import random
import statistics
import subprocess
from dataclasses import dataclass
from pathlib import Path

import netCDF4
import numpy as np
from scipy.spatial import ConvexHull

from bench.deep_programs import deep_program
from bench.launch import ROOT, scratch_folder
from bench.worker import THREADS

STEPS = 4
IRREGULAR_POINTS = {"irregular_small.nc": 1_500, "irregular_large.nc": 15_000}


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


def examine(seed: int, meshes: list[str], folder: Path, options: argparse.Namespace) -> Finding:
    program = deep_program(seed)
    choose = random.Random(seed)
    mesh = meshes[seed % len(meshes)]
    levels = choose.choice([8, 20, 60])
    layout = choose.choice(["vertical", "horizontal"])

    def step_ms(name: str, stores_every_name: bool, *flags: str) -> float:
        (folder / f"{name}.fen").write_text(program.text(stores_every_name))
        command = [options.build / "bin" / "fencil", "run", f"{name}.fen", *program.inputs()]
        command += ["--mesh", mesh, "--size", f"K={levels}", "--layout", layout, "--json", *flags]
        command += ["--steps", str(STEPS), "--threads", str(options.threads)]
        environment = os.environ | {"FENCIL_CACHE_DIR": str(folder / "cache")}
        printed = subprocess.check_output(
            [*command, f"--out=out={name}.npy"], cwd=folder, env=environment
        )
        return float(min(json.loads(printed)["step_ms"][1:]))

    ways: list[tuple[str, bool, list[str]]] = [("default", False, []), ("stored", True, [])]
    ways += [("tuned", False, ["--autotune"])] if options.autotune else []
    rounds = [
        [step_ms(name, stores, *flags) for name, stores, flags in ways]
        for _ in range(options.rounds)
    ]
    results = [np.load(folder / f"{name}.npy") for name, _, _ in ways]
    # A name can be fused into a multiply-add, and a stored value cannot.
    agreeing = np.isclose(results[0], results[1], rtol=1e-6, atol=1e-9, equal_nan=True)
    if not agreeing.all() or (options.autotune and results[0].tobytes() != results[2].tobytes()):
        raise SystemExit(f"seed {seed}: the results differ")
    default, stored, *tuned = np.min(rounds, axis=0)
    setting = f"{len(program.stages)} stages, {Path(mesh).name} x {levels}, {layout}"
    return Finding(seed, setting, default, stored, tuned[0] if tuned else None)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python3 -m bench.cliffs", description=__doc__)
    parser.add_argument("meshes", nargs="*", type=Path, help="mesh files to run on as well")
    parser.add_argument("--build", type=lambda name: Path(name).resolve(), default=ROOT / "build")
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--count", type=int, default=200)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--threads", type=int, default=THREADS)
    parser.add_argument("--no-autotune", dest="autotune", action="store_false")
    options = parser.parse_args()

    findings = []
    print(f"{'seed':>5} {'':56} {'ms':>8} {'/ stored':>9} {'/ tuned':>8}")
    with scratch_folder() as folder:
        for name, count in IRREGULAR_POINTS.items():
            write_irregular_mesh(folder / name, count)
        meshes = ["icosahedral:R2B3", "icosahedral:R2B5", *IRREGULAR_POINTS]
        meshes += [str(path.resolve()) for path in options.meshes]
        for seed in range(options.first, options.first + options.count):
            found = examine(seed, meshes, folder, options)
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

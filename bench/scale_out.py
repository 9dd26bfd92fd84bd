"""The memory and the set-up of whole ranks, as the command runs nabla2 on one level."""

import filecmp
import json
import statistics
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

import netCDF4
import numpy as np
from scipy.spatial import ConvexHull

from bench.launch import MPIRUN, ROOT, Launcher, scratch_folder
from bench.worker import BenchError

RANKS = 8
# Runs its arguments as a command, and adds a line with what that has used to a file.
MEASURE = """
import json, resource, subprocess, sys
status = subprocess.call(sys.argv[1:], close_fds=False)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
with open("usage", "a") as file:
    file.write(json.dumps([used.ru_maxrss * 1024 / 1e6, used.ru_utime, used.ru_stime]) + "\\n")
sys.exit(status)
"""


@dataclass
class Share:
    """The peak memory of one process, and of the largest of eight ranks."""

    mesh: str
    alone_mb: float
    rank_mb: float
    share: float


@dataclass
class Growth:
    """The most that any rank takes, from its start to the end of its first step."""

    mesh: str
    ranks: int
    # So many such runs share the machine at a time.
    jobs: int
    rank_mb: float
    cpu_seconds: float
    # Without the system's share, most of which goes to clearing new pages.
    user_seconds: float


@dataclass
class ScaleOutResults:
    shares: list[Share] = field(default_factory=list)
    growth: list[Growth] = field(default_factory=list)


def write_irregular(path: Path, cells: int) -> None:
    """The triangles between random points on a sphere, which are numbered at random too."""
    points = np.random.default_rng(1).normal(size=(cells // 2 + 2, 3))
    points /= np.linalg.norm(points, axis=1, keepdims=True)
    with netCDF4.Dataset(path, "w") as file:
        for name, extent in [("node", len(points)), ("face", cells), ("corner", 3)]:
            file.createDimension(name, extent)
        file.createVariable("faces", "i4", ["face", "corner"])[:] = ConvexHull(points).simplices
        for name, values in zip("xyz", points.T, strict=True):
            file.createVariable(name, "f8", ["node"])[:] = 6371229 * values
        roles = {"node_coordinates": "x y z", "face_node_connectivity": "faces"}
        file.createVariable("mesh", "i4").setncatts(
            {"cf_role": "mesh_topology", "topology_dimension": 2, **roles}
        )


class Runs:
    def __init__(self, launcher: Launcher, folder: Path) -> None:
        self._command = str(launcher.build / "bin" / "fencil")
        self._folder = folder

    def _run(self, words: list[str]) -> None:
        done = subprocess.run(words, cwd=self._folder, capture_output=True, text=True, check=False)
        if done.returncode != 0:
            raise BenchError(done.stderr)

    def grid_file(self, source: str) -> str:
        """It replaces the last one, since these files are large."""
        for old in self._folder.glob("grid.nc*"):
            old.unlink()
        self._run([self._command, "mesh", source, "--out=grid.nc"])
        self._run([self._command, "mesh", "grid.nc", "--prepare"])
        return "grid.nc"

    def most(self, mesh: str, ranks: int, *more: str, jobs: int = 1) -> list[float]:
        """The most megabytes, seconds of CPU, and seconds outside the system of any rank."""
        words = [str(MPIRUN), "-n", str(ranks)] if ranks > 1 else []
        words += [sys.executable, "-S", "-c", MEASURE, self._command, "run"]
        words += [str(ROOT / "examples" / "nabla2.fen"), f"--mesh={mesh}", "--size=K=1", "vn=elat"]
        with ThreadPoolExecutor(jobs) as pool:
            list(pool.map(self._run, jobs * [[*words, "--threads=1", "--no-cache", *more]]))
        usage = self._folder / "usage"
        lines = usage.read_text().splitlines()
        usage.unlink()
        each = [(mb, user + system, user) for mb, user, system in map(json.loads, lines)]
        return [max(column) for column in zip(*each, strict=True)]

    def share(self, name: str, mesh: str) -> Share:
        files = [self._folder / "alone.npy", self._folder / "ranks.npy"]
        alone = self.most(mesh, 1, f"--out=out={files[0]}")[0]
        rank = self.most(mesh, RANKS, f"--out=out={files[1]}")[0]
        if not filecmp.cmp(files[0], files[1], shallow=False):
            raise BenchError(f"{name} has other bits on ranks than in one process")
        return Share(name, alone, rank, rank / alone)

    def growth(self, name: str, mesh: str, ranks: int, jobs: int, rounds: int) -> Growth:
        runs = [self.most(mesh, ranks, jobs=jobs) for _ in range(rounds)]
        return Growth(name, ranks, jobs, *map(statistics.median, zip(*runs, strict=True)))


def measure(launcher: Launcher, rounds: int, small: bool) -> ScaleOutResults:
    results = ScaleOutResults()
    # 64 processes crowd the caches and the memory of a small machine, whatever they run. So the few
    # ranks also run in 16 jobs at once.
    sizes = [(3, 2, [1])] if small else [(6, 4, [1, 16]), (8, 64, [1])]
    # The files of R2B8 take 6 GB. Ranks that waited for a disk would spin, and that would count.
    with scratch_folder() as folder:
        runs = Runs(launcher, folder)
        for is_file in (False, True):
            for bisections, ranks, crowds in sizes:
                name = f"R2B{bisections}{' from a file' if is_file else ''}"
                mesh = f"icosahedral:R2B{bisections}"
                mesh = runs.grid_file(mesh) if is_file else mesh
                results.growth += [
                    runs.growth(name, mesh, ranks, n, min(rounds, 3)) for n in crowds
                ]
            results.shares.append(runs.share(name, mesh))
        cells = 5000 if small else 2_000_000
        write_irregular(folder / "irregular.nc", cells)
        results.shares.append(
            runs.share(f"{cells:,} irregular cells", runs.grid_file("irregular.nc"))
        )
    return results

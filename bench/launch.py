"""Starts the workers, each in the environment that suits it best."""

import os
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from bench.peers.native import TUNING
from bench.worker import THREADS, Worker

ROOT = Path(__file__).parent.parent
MPIRUN = ROOT / "scripts" / "mpirun-local"
PEERS = ("limit", "cpp", "halide", "gtfn", "dace", "devito", "numba_wave")
MODULES = {"limit": "limit", "cpp": "cpp", "halide": "halide_worker", "gtfn": "gtfn_worker"}
MODULES |= {"numba": "numba_worker", "devito": "devito_worker", "numba_wave": "numba_wave"}
BASELINE = "fencil baseline"
# These race only in the probe `time_loops`.
WAVE_PEERS = ("devito", "numba_wave")
OPENMP = {"OMP_NUM_THREADS": str(THREADS), "OMP_PROC_BIND": "true", "OMP_WAIT_POLICY": "active"}
ENVIRONMENTS = {
    "limit": OPENMP,
    "cpp": OPENMP,
    "halide": {"HL_NUM_THREADS": str(THREADS)},
    "gtfn": OPENMP,
    "numba": OPENMP | {"NUMBA_NUM_THREADS": str(THREADS)},
    "numba_wave": OPENMP | {"NUMBA_NUM_THREADS": str(THREADS)},
    "devito": OPENMP | {"DEVITO_LANGUAGE": "openmp", "DEVITO_ARCH": "gcc"},
}
# Temporaries that a peer allocates in every step then cost no page faults, and get huge pages.
KEEP_FREED_MEMORY = ":".join(
    f"glibc.malloc.{setting}"
    for setting in ("mmap_max=0", f"trim_threshold={1 << 40}", "hugetlb=1")
)


@contextmanager
def scratch_folder(within: Path | None = None) -> Iterator[Path]:
    """By default in memory if there is room, so that no write to a disk runs beside the timings."""
    memory = Path("/dev/shm")
    if within:
        within.mkdir(parents=True, exist_ok=True)
    elif memory.is_dir() and shutil.disk_usage(memory).free > 4 << 30:
        within = memory
    with tempfile.TemporaryDirectory(prefix="fencil-bench-", dir=within) as name:
        yield Path(name)


@dataclass
class Launcher:
    build: Path
    autotune: bool = False
    # The peers that do not run in the driver's Python, and "fencil" for its package.
    pythons: dict[str, Path] = field(default_factory=dict)
    # A folder with the Python package of another build of fencil.
    baseline: Path | None = None

    @property
    def cache(self) -> Path:
        return self.build / "bench" / "cache"

    @contextmanager
    def fencil(self, ranks: int = 1) -> Iterator[Worker]:
        """Its object cache starts empty."""
        with scratch_folder() as cache:
            command = [str(MPIRUN), "-n", str(ranks)] if ranks > 1 else []
            command += [str(self.build / "bin" / "bench_worker")]
            command += ["--autotune"] if self.autotune else []
            with Worker("fencil", command, {"FENCIL_CACHE_DIR": str(cache)}) as worker:
                if ranks > 1:
                    worker.find_ranks()
                yield worker

    def cpp_host(self, cache: Path) -> Worker:
        command = [str(self.build / "bin" / "bench_calls")]
        return Worker("fencil from C++", command, {"FENCIL_CACHE_DIR": str(cache)})

    def python_host(self, cache: Path) -> Worker:
        command = [str(self.pythons["fencil"]), "-B", "-m", "bench.python_worker"]
        environment = {"PYTHONPATH": str(ROOT), "FENCIL_CACHE_DIR": str(cache)}
        return Worker("fencil from Python", command, environment)

    def _python_environment(self) -> dict[str, str]:
        return {
            "PYTHONPATH": str(ROOT),
            "PYTHONPYCACHEPREFIX": str(self.cache / "python"),
            "PYTHONDONTWRITEBYTECODE": "",
            "GLIBC_TUNABLES": KEEP_FREED_MEMORY,
            "OPENBLAS_NUM_THREADS": "1",
        }

    def peer(self, name: str) -> Worker:
        python = self.pythons.get(name, Path(sys.executable))
        environment = self._python_environment() | ENVIRONMENTS[name]
        return Worker(name, [str(python), "-O", "-m", f"bench.peers.{MODULES[name]}"], environment)

    @contextmanager
    def gt4py(self, backend: str, cold: bool = True) -> Iterator[Worker]:
        """For icon4py's programs. Only a peer that is not `cold` keeps its compiled code."""
        python = self.pythons["icon4py"]
        # icon4py imports scikit-learn, which has a copy of OpenMP. If that bound the calling
        # thread, the peers' own copy would see one core, and put all its threads there.
        # The peers compile in the calling process, as fencil does, so none waits for a worker.
        for_peers = OPENMP | {"OMP_PROC_BIND": "false", "GT4PY_BUILD_JOBS": "0"}
        with scratch_folder(within=self.cache) as cache:
            environment = {
                **self._python_environment(),
                **({} if backend.startswith("fencil") else for_peers),
                "FENCIL_CACHE_DIR": str(cache),
                "GT4PY_BUILD_CACHE_DIR": str(cache if cold else self.cache),
                "GT4PY_BUILD_CACHE_LIFETIME": "persistent",
                "GT4PY_UNSTRUCTURED_HORIZONTAL_HAS_UNIT_STRIDE": "1",
                "CXX": "g++",
                "CXXFLAGS": " ".join(TUNING),
                "PATH": f"{python.parent}{os.pathsep}{os.environ['PATH']}",
            }
            if backend == BASELINE:
                environment["PYTHONPATH"] = f"{self.baseline}{os.pathsep}{ROOT}"
            command = [str(python), "-O", "-m", "bench.peers.icon_worker"]
            with Worker(backend, command, environment) as worker:
                yield worker

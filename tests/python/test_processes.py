"""What needs a process of its own."""

import importlib.metadata
import importlib.resources
import json
import os
import shutil
import sys
from pathlib import Path

import netCDF4
import numpy as np
import pytest
import support
from support import HERE, PYTHON, ROOT, python, run

import fencil


def test_the_package_is_complete():
    package = importlib.resources.files("fencil")
    assert all((package / name).is_file() for name in ("py.typed", "_core.pyi", "libfencil.so"))
    assert fencil.__version__ == importlib.metadata.version("fencil")
    assert str(package / "libfencil.so") in Path("/proc/self/maps").read_text()


def test_the_command(tmp_path):
    program = tmp_path / "sum.fen"
    program.write_text("fencil f(u: int64[I], s: int64) { s <- fold(plus, 0) { u; }; }")
    command = shutil.which("fencil", path=Path(sys.executable).parent)
    output = run(command, "run", program, "u=index(I)", "--size", "I=10", "--json")
    assert json.loads(output)["results"] == {"s": 45}


def test_the_example():
    mesh = fencil.Mesh("icosahedral:R2B4")
    wind = np.cos(mesh.variable("elat")) * mesh.variable("zonal_normal_primal_edge")
    expected = np.abs(support.nabla2(mesh, 40 * wind[:, None])).max()
    printed = python(ROOT / "examples" / "python" / "nabla2.py").split()[-1]
    assert float(printed) == pytest.approx(expected, rel=1e-5, abs=0)


@pytest.mark.parametrize("order", [("numba", "fencil"), ("fencil", "numba")])
def test_beside_numba(order):
    assert python(HERE / "beside_numba.py", *order) == "agreed\n"


def test_nabla2_on_a_real_icon_grid(tmp_path):
    grid = ROOT.parent / "shared" / "meshes" / "icon_lam_ch_4444.nc"
    if not grid.exists():
        pytest.skip("there is no ../shared")
    command = shutil.which("fencil", path=Path(sys.executable).parent)
    words = [ROOT / "examples" / "nabla2.fen", "--mesh", grid, "--size=K=2", "vn=cos(9 * elat)"]
    report = json.loads(run(command, "run", *words, f"--out=out={tmp_path}/out.nc", "--json"))
    assert report["colorized"] > 0.5
    run(command, "run", *words, f"--out=out={tmp_path}/plain.npy", "--interpret")
    with netCDF4.Dataset(tmp_path / "out.nc") as file:
        actual, expected = file["out"][:].filled(np.nan).T, np.load(tmp_path / "plain.npy")
    np.testing.assert_allclose(actual, expected, rtol=0, atol=1e-12 * np.nanmax(abs(expected)))


@pytest.mark.parametrize("mpi", ["openmpi", "mpich"])
@pytest.mark.parametrize("ranks", [2, 3])
def test_on_ranks(ranks, mpi, monkeypatch, tmp_path):
    monkeypatch.setenv("FENCIL_TEST_MPI", mpi)
    if mpi == "mpich":
        monkeypatch.setenv("PYTHONPATH", os.environ["FENCIL_TEST_MPI4PY"])
        # mpi4py asks for MPICH under its usual name, which Debian has changed.
        (library,) = Path("/usr/lib").glob("*/libmpich.so.12")
        (tmp_path / "libmpi.so.12").symlink_to(library)
        monkeypatch.setenv("LD_LIBRARY_PATH", str(tmp_path))
        monkeypatch.setenv("MPI4PY_LIBMPI", "libmpi.so.12")
    mpirun = (ROOT / "scripts" / "mpirun-local", "-n", ranks)
    output = run(*mpirun, *PYTHON, "-m", "mpi4py", HERE / "on_ranks.py")
    assert output == f"agreed on {ranks} ranks\n"


def test_exit_with_everything_alive():
    script = f"""
import sys, numpy as np, fencil
mesh = fencil.Mesh("torus:4x4")
module = fencil.load({support.PROGRAMS!r}, mesh)
table, field = mesh.table("C2E"), module.field("float64[I, J]", I=2, J=2)
bound = module.scale.bind(field, 2, fencil.View(np.zeros((2, 2))))
print(module.advance(field), "mpi4py" in sys.modules)
bound.compile(background=True)
"""
    assert python("-c", script) == "1 False\n"


def test_exit_while_daemon_threads_run():
    script = f"""
import threading, numpy as np, fencil
advance = fencil.load({support.PROGRAMS!r}).advance
u, v = np.zeros((2, 2)), np.zeros((2, 2))
def call_forever():
    while True:
        advance(u)
threading.Thread(target=call_forever, daemon=True).start()
threading.Thread(target=advance.bind(v).run, args=[10**12], daemon=True).start()
while not (u.any() and v.any()):
    pass
print("running")
"""
    assert run(sys.executable, "-c", script) == "running\n"


@pytest.mark.parametrize(
    "moment", ["during_a_compilation", "during_runs", "during_a_call_that_does_not_end"]
)
def test_a_forked_child_does_not_hang(moment, tmp_path):
    assert run(sys.executable, HERE / "forking.py", moment, tmp_path) == "done\n"

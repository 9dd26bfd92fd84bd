"""Which MPI is opened, and what is said if that cannot be done."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from command import FENCIL, IS_SANITIZED, fencil, on_ranks

LIBRARY = Path(FENCIL).parent.parent / "lib" / "libfencil.so"
FILES = {"openmpi": "libmpi.so.40", "mpich": "libmpich.so.12"}
NAMES = {"openmpi": "Open MPI", "mpich": "MPICH"}
OTHER = {"openmpi": "mpich", "mpich": "openmpi"}
RUN = ["run", "f.fen", "u=index(I)", "--size=I=10", "--distribute=always", "--json"]
# It loads an MPI as Python does, with local symbols, and prints the number of ranks or an error.
HOST = """
import ctypes, sys
mpi, fencil = ctypes.CDLL(sys.argv[1]), ctypes.CDLL(sys.argv[2])
fencil.fencil_last_error.restype = ctypes.c_char_p
mpi.MPI_Init(None, None)
runtime, options = ctypes.c_void_p(), (ctypes.c_char_p * 2)(b"mpi=true", None)
if len(sys.argv) > 3:
    failed = fencil.fencil_runtime_create_mpi(int(sys.argv[3]), None, ctypes.byref(runtime))
else:
    failed = fencil.fencil_runtime_create(options, ctypes.byref(runtime))
ranks = ctypes.c_int()
failed = failed or fencil.fencil_runtime_info(runtime, None, None, ctypes.byref(ranks))
sys.stdout.write(f"{fencil.fencil_last_error().decode() if failed else ranks.value}\\n")
mpi.MPI_Finalize()
"""
unsanitized = pytest.mark.skipif(IS_SANITIZED, reason="Python cannot load a sanitized library")


@pytest.fixture(params=FILES)
def mpi(request, monkeypatch):
    monkeypatch.setenv("FENCIL_TEST_MPI", request.param)
    Path("f.fen").write_text("fencil f(u: int64[I], s: int64) { s <- sum(u, I); }")
    return request.param


def host(mpi, *words, ranks=1, library=LIBRARY):
    command = [*on_ranks(ranks), sys.executable, "-c", HOST, FILES[mpi], library, *words]
    return subprocess.check_output(list(map(str, command)), text=True, timeout=120)


def assert_runs_on_two(**variables):
    report = json.loads(fencil(*RUN, before=on_ranks(2), **variables))
    assert (report["ranks"], report["results"]) == (2, {"s": 45})


def test_no_mpi_is_linked():
    assert "mpi" not in subprocess.check_output(["readelf", "--dynamic", LIBRARY], text=True)


def test_the_launcher_decides(mpi):
    assert_runs_on_two()


@unsanitized
def test_the_hosts_mpi_decides(mpi):
    assert host(mpi, ranks=2).split() == ["2", "2"]


@unsanitized
def test_a_mismatch_names_both(mpi, monkeypatch):
    monkeypatch.setenv("FENCIL_MPI", OTHER[mpi])
    said = host(mpi)
    assert f"has loaded {NAMES[mpi]}" in said and f"FENCIL_MPI is {OTHER[mpi]}" in said


@unsanitized
def test_a_handle_of_the_other_mpi_is_refused(mpi):
    world = {"openmpi": 0, "mpich": 0x44000000}
    assert host(mpi, world[mpi]) == "1\n"
    assert "is not the Fortran handle" in host(mpi, world[OTHER[mpi]])


@unsanitized
def test_a_plugin_of_ones_own(mpi, monkeypatch):
    assert "FENCIL_MPI=" in fencil("mpi-plugin", f"mpicc.{mpi}", "--out=own.so")
    monkeypatch.setenv("FENCIL_MPI", "own.so")
    assert_runs_on_two()
    assert host(mpi, ranks=2).split() == ["2", "2"]
    monkeypatch.setenv("FENCIL_TEST_MPI", OTHER[mpi])
    said = host(OTHER[mpi])
    assert f"has loaded {NAMES[OTHER[mpi]]}" in said and f"was built for {NAMES[mpi]}" in said


@unsanitized
def test_a_plugin_beside_the_library_serves_its_own_mpi_alone(mpi, monkeypatch):
    plugins = shutil.copytree(LIBRARY.with_name("fencil-mpi"), Path("lib/fencil-mpi"))
    (plugins / f"{mpi}.so").unlink()
    library = Path(shutil.copy(LIBRARY, "lib/libfencil.so.0")).absolute()
    assert "`fencil mpi-plugin MPICC` builds" in host(mpi, library=library)
    Path("bin").mkdir()
    subprocess.run([shutil.copy(FENCIL, "bin"), "mpi-plugin", f"mpicc.{mpi}"], check=True)
    for each in FILES:
        monkeypatch.setenv("FENCIL_TEST_MPI", each)
        assert host(each, ranks=2, library=library).split() == ["2", "2"]


@pytest.mark.parametrize(
    ("setting", "message"),
    [("lam", "it may be openmpi, mpich, or the path"), ("f.fen", "cannot open the plug-in")],
)
def test_a_wrong_setting(mpi, setting, message):
    assert message in fencil(*RUN, status=1, FENCIL_MPI=setting, PMI_SIZE="2")
    assert json.loads(fencil(*RUN, FENCIL_MPI=setting))["ranks"] == 1


@pytest.mark.parametrize(
    ("compiler", "message"), [("no-such-cc", "cannot run `no-such-cc`"), ("false", "not build")]
)
def test_a_compiler_that_fails(compiler, message):
    assert message in fencil("mpi-plugin", compiler, "--out=own.so", status=1)

"""Which commands start MPI, which launchers are refused, and what ranks must have in common."""

import json
import shutil

import netCDF4
import numpy as np
import pytest
from command import fencil, on_ranks

# If MPI starts without mpirun, these keep it inside its process.
ALONE = {
    "OMPI_MCA_ess_singleton_isolated": "1",
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "self",
    "OMPI_MCA_oob_tcp_if_include": "lo",
    "UCX_TLS": "self",
}
RUN = ["run", "add.fen", "u=1", "s=2", "--size", "I=4", "--size", "J=4", "--out", "u=out.npy"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "add.fen").write_text("fencil f(u: float64[I, J], s: float64) { u <- u + s; }")
    return tmp_path


def variables(text):
    return ALONE | dict(word.split("=") for word in text.split())


def on_two_ranks(script, status):
    """In `script`, $0 is the command and $R the rank."""
    script = "R=${OMPI_COMM_WORLD_RANK:-$PMI_RANK}; " + script
    shell = ["timeout", 60, *on_ranks(2), "sh", "-c", script]
    return fencil(before=shell, status=status)


def test_commands_without_ranks_leave_mpi_alone(folder):
    script = """export OMPI_MCA_pml=none UCX_TLS=none
        $0 --version && $0 --help && $0 ir add.fen &&
        $0 mesh torus:4x4 --out grid$R.nc && $0 repl </dev/null || exit 1
        for wrong in --stps u '--size I=x'; do
            $0 ir add.fen $wrong; [ $? = 2 ] || exit 1
        done"""
    on_two_ranks(script, 0)
    assert (folder / "grid0.nc").exists() and (folder / "grid1.nc").exists()


@pytest.mark.parametrize(
    "launch",
    [
        "PMI_SIZE=4 PMI_RANK=0",
        "PMI_RANK=2",
        "MV2_COMM_WORLD_SIZE=2 MV2_COMM_WORLD_RANK=0",
        "PALS_LOCAL_SIZE=2 PALS_RANKID=0",
        "ALPS_APP_PE=1",
        "SLURM_STEP_NUM_TASKS=4 SLURM_STEP_ID=0 SLURM_PROCID=0",
        "SLURM_NTASKS=4 SLURM_STEP_ID=1 SLURM_PROCID=0",
    ],
)
def test_a_launcher_that_mpi_did_not_join(folder, launch):
    said = fencil(*RUN, status=1, **variables(launch))
    assert f"({launch.split()[0]}), but MPI has not joined them" in said
    assert not (folder / "out.npy").exists()


@pytest.mark.parametrize(
    "launch",
    [
        "SLURM_NTASKS=4 SLURM_PROCID=0",
        "SLURM_NTASKS=4 SLURM_PROCID=0 SLURM_STEP_ID=4294967290",
        "SLURM_STEP_NUM_TASKS=4 SLURM_PROCID=0 SLURM_STEP_ID=0 SLURM_PTY_PORT=1",
        "SLURM_NTASKS=4 SLURM_STEP_NUM_TASKS=1 SLURM_PROCID=0 SLURM_STEP_ID=0 PMIX_RANK=0",
        "PMI_SIZE=1 SLURM_STEP_NUM_TASKS=4 SLURM_PROCID=3",
    ],
)
def test_one_process_of_a_job_runs_alone(launch):
    cannot_start = {"OMPI_MCA_pml": "none"}
    assert json.loads(fencil(*RUN, "--json", **variables(launch) | cannot_start))["ranks"] == 1


@pytest.fixture
def copies(folder):
    """A folder for each rank, with equal inputs that are compared in three chunks."""
    values = np.arange(600.0 * 500).reshape(600, 500)
    for rank in "01":
        (folder / rank).mkdir()
        shutil.copy("add.fen", rank)
        np.save(f"{rank}/in.npy", values)
    return values


@pytest.mark.parametrize(
    "words, message",
    [
        ("u=$R s=1", "value for `u`: rank 0 has `0`, and rank 1 has `1`"),
        ("u=1 s=1 --size K=$R", "size of K: rank 0 has `0`, and rank 1 has `1`"),
        ("u=1 s=1 --out u=$R.npy", "output file for `u`: rank 0 has `0.npy`, and rank 1 has `1."),
        ("u=1 s=1 $([ $R = 0 ] || echo --out u=1.npy)", "outputs: rank 0 has none, and rank 1"),
        ("u=1 s=1 $([ $R = 0 ] || echo --json)", "flags: rank 0 has none, and rank 1 has `--json`"),
    ],
)
def test_ranks_with_different_words(folder, words, message):
    said = on_two_ranks(f"$0 run add.fen --size I=64 --size J=64 {words}", 1)
    assert said.count("the ranks do not have the same " + message) == 1
    assert not list(folder.glob("*.npy"))


def test_one_name_with_different_contents(copies):
    copies[-1, -1] = -1
    np.save("1/in.npy", copies)
    said = on_two_ranks("cd $R; $0 run add.fen u=in.npy s=1", 1)
    assert "`u`: rank 0 has `in.npy`, and rank 1 has other contents under that name" in said


def test_meshes_that_differ_only_in_a_variable():
    fencil("mesh", "torus:4x4", "--out", "0.nc")
    with netCDF4.Dataset(shutil.copy("0.nc", "1.nc"), "a") as grid:
        grid["cell_area"][0] = 7
    said = on_two_ranks(f"$0 {' '.join(RUN)} --mesh $R.nc", 1)
    assert "the same mesh: rank 0 has `0.nc`, and rank 1 has `1.nc`" in said


def test_copies_and_other_spellings_are_the_same(copies):
    on_two_ranks("$0 run $R/add.fen u=$R/in.npy s=1 --out u=$R/../out.npy", 0)
    assert (np.load("out.npy") == copies + 1).all()


def test_a_relative_xdg_folder_is_ignored(folder):
    before = ["env", "-u", "FENCIL_CACHE_DIR"]
    fencil(*RUN, before=before, HOME=str(folder / "home"), XDG_CACHE_HOME="near")
    assert (folder / "home/.cache/fencil").is_dir() and not (folder / "near").exists()

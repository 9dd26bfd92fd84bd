"""Whatever goes wrong while a file is written, the old one stays whole."""

import os
import signal
import stat
import subprocess
from pathlib import Path

import numpy as np
import pexpect
import pytest
from command import FENCIL, ROOT, fencil

PROFILE = ROOT / "tests" / "tools" / "profile-v1.json"
STEP = "fencil f(u: float64[I]) { u <- u + 1; }"
RUN = ["run", "f.fen", "--size", "I=999", "u=index(I)"]
FIELD = ":size I=999\n:field u: float64[I] = index(I)\n"
# By the file that they write: the words, and the standard input.
WRITERS = {
    "u.npy": ([*RUN, "--out=u=u.npy"], ""),
    "u.nc": ([*RUN, "--out=u=u.nc"], ""),
    "u.png": ([*RUN, "--out=u=u.png"], ""),
    "empty.nc": (["run", "f.fen", "--size", "I=0", "u=0", "--out=u=empty.nc"], ""),
    "grid.nc": (["mesh", "torus:4x4", "--out", "grid.nc"], ""),
    "lattice.json": (["mesh", "torus:8x8", "--lattice-out", "lattice.json"], ""),
    "saved.json": (["profile", PROFILE, "--save", "saved.json"], ""),
    "trace.json": (["profile", PROFILE, "--trace", "trace.json"], ""),
    "page.html": (["profile", PROFILE, "--html", "page.html"], ""),
    "save.npy": (["repl"], FIELD + ":save u save.npy"),
    "plot.png": (["repl"], FIELD + ":plot u"),
}
# Acts when all has been written, which is when a network's file system says that it is full.
AT_FLUSH = """
#include <errno.h>
#include <signal.h>
#include <stdlib.h>
int fsync(int file) {
  int number = atoi(getenv("SIGNAL"));
  if (number != SIGKILL) signal(number, SIG_DFL);
  raise(number);
  errno = ENOSPC;
  return -1;
}
"""


@pytest.fixture(autouse=True)
def program(own_folder):
    Path("f.fen").write_text(STEP)


@pytest.fixture(scope="module")
def at_flush(tmp_path_factory):
    library = tmp_path_factory.mktemp("preload") / "at_flush.so"
    command = ["gcc", "-shared", "-fPIC", "-xc", "-", "-o", library]
    subprocess.run(command, input=AT_FLUSH, text=True, check=True)
    return {"LD_PRELOAD": str(library), "ASAN_OPTIONS": "verify_asan_link_order=0"}


def files():
    return {path.name: path.read_bytes() for path in Path().iterdir() if path.is_file()}


def has_nameless_files():
    try:
        os.close(os.open(".", os.O_TMPFILE | os.O_WRONLY))
    except OSError:
        return False
    return True


@pytest.mark.parametrize("name", WRITERS)
def test_a_full_disk_or_a_signal_leaves_the_old_file_and_nothing_else(name, at_flush):
    words, text = WRITERS[name]
    Path(name).write_text("old")
    before = files()
    said = fencil(*words, text=text, status=1, before=["prlimit", "--fsize=100"])
    assert f"{name}: File too large" in said
    said = fencil(*words, text=text, status=1, SIGNAL="0", **at_flush)
    assert f"{name}: No space left" in said
    assert files() == before
    for number in [signal.SIGINT, signal.SIGKILL]:
        fencil(*words, text=text, status=-number, SIGNAL=str(int(number)), **at_flush)
        assert Path(name).read_text() == "old"
        assert files() == before or not has_nameless_files()
    fencil(*words, text=text)
    assert Path(name).stat().st_size > 100


def test_an_output_may_be_an_input():
    fencil(*RUN, "--out=u=u.npy", "--out=u=u.nc")
    for name in ["u.npy", "u.nc"]:
        fencil("run", "f.fen", f"u={name}", f"--out=u={name}")
    fencil("run", "f.fen", "u=u.nc", "--out=u=back.npy")
    assert (np.load("u.npy") == np.arange(999) + 2).all()
    assert (np.load("back.npy") == np.arange(999) + 3).all()
    fencil("mesh", "torus:4x4", "--out", "grid.nc")
    fencil("mesh", "grid.nc", "--out", "copy.nc")
    fencil("mesh", "grid.nc", "--out", "grid.nc")
    assert files()["grid.nc"] == files()["copy.nc"]


def test_an_input_is_not_replaced_by_a_file_of_another_kind():
    fencil(*RUN, "--out=u=u.nc")
    fencil("mesh", "torus:8x8", "--out", "grid.nc")
    fencil("profile", PROFILE, "--save=p.json")
    before = files()
    words = ["f.fen", "--mesh=grid.nc", "u=u.nc:u"]
    for flag, name in [("--save", "./f.fen"), ("--html", "u.nc"), ("--trace", "grid.nc")]:
        assert "would destroy" in fencil("profile", *words, flag, name, status=2)
    for more in [["--out=u=v.nc", "--html=v.nc"], ["--compare=p.json", "--trace=p.json"]]:
        assert "would destroy" in fencil("profile", *words, *more, status=2)
    assert "would lose" in fencil("mesh", "torus:4x4", "--out=u.nc", status=1)
    assert "would destroy" in fencil("mesh", "grid.nc", "--lattice-out=grid.nc", status=1)
    assert files() == before


def test_a_report_that_cannot_be_written_is_found_before_any_file_is_replaced():
    Path("u.npy").write_text("old")
    words = ["profile", *RUN[1:], "--out=u=u.npy", "--save", "p.json", "--html"]
    assert "cannot write no/p.html: No such file" in fencil(*words, "no/p.html", status=1)
    assert "two reports" in fencil(*words, "./p.json", status=2)
    assert files() == {"f.fen": STEP.encode(), "u.npy": b"old"}


def test_the_history_outlives_a_full_disk():
    def converse(line, *before):
        words = [*before, FENCIL, "repl"]
        with pexpect.spawn(words[0], words[1:], timeout=60) as terminal:
            for typed in [line, ":quit"]:
                terminal.expect_exact("fencil> ")
                terminal.waitnoecho()
                terminal.sendline(typed)
            terminal.expect(pexpect.EOF)

    converse("1234567890" + "+1" * 50)
    before = files()
    assert b"1234567890" in before[".history"]
    converse("2", "prlimit", "--fsize=20")
    assert files() == before


def compiles(*before):
    said = fencil(*RUN, "--json", before=before)
    return '"compiling_ranks": 0' not in said


def test_the_cache_is_private_whatever_the_umask():
    assert compiles("sh", "-c", 'umask 0; exec "$@"', "sh")
    for path in [Path(".cache"), *Path(".cache").iterdir()]:
        assert stat.S_IMODE(path.stat().st_mode) == (0o700 if path.is_dir() else 0o600)
    assert not compiles()
    Path(".cache").chmod(0o770)
    assert compiles()
    Path(".cache").chmod(0o500)
    assert not compiles()
    Path("f.fen").write_text(STEP.replace("1", "2"))
    assert compiles()
    Path(".cache").chmod(0o700)


@pytest.mark.parametrize("kind", ["pipe", "folder", "link"])
def test_a_cache_of_things_that_are_no_files_only_costs_time(kind):
    fencil(*RUN)
    Path("precious").write_text("not fencil's")
    make = {"pipe": os.mkfifo, "folder": os.mkdir, "link": lambda to: to.symlink_to("../precious")}
    for path in [*Path(".cache").iterdir(), Path(".cache", "0" * 64)]:
        path.unlink(missing_ok=True)
        make[kind](path)
    fencil(*RUN, "--out=u=u.npy")
    assert (np.load("u.npy") == np.arange(999) + 1).all()
    assert Path("precious").read_text() == "not fencil's"

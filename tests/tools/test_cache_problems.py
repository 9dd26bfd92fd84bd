"""A disk cache that cannot be used costs only time, and the profile says why."""

import html
import json
import os
import subprocess
from pathlib import Path

import pytest
from command import fencil, on_ranks

# The disk takes ten bytes of an entry, and is then full.
FULL_DISK = """
#define _GNU_SOURCE
#include <errno.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>
ssize_t write(int file, const void* bytes, size_t count) {
  static int full = -1;
  if (file == full) return full = -1, errno = ENOSPC, -1;
  if (count > 12 && !memcmp(bytes, "fencil-cache", 12)) full = file, count = 10;
  return syscall(SYS_write, file, bytes, count);
}
"""
WORDS = ["profile", "f.fen", "u=1", "--size", "I=8", "--steps", 1]


@pytest.fixture(autouse=True)
def program(own_folder):
    Path("f.fen").write_text("fencil f(u: float64[I]) { u <- u + 1; }")


def problems(**named):
    profile = json.loads(fencil(*WORDS, "--json", **named))
    assert profile["fencils"][0]["time"]["calls"] == 1
    return profile.get("cache_problems", [])


def test_a_cache_that_works_has_no_problem():
    assert problems() == []


@pytest.mark.parametrize(
    ("environment", "said"),
    [
        ({"FENCIL_CACHE_DIR": "off"}, "is turned off by FENCIL_CACHE_DIR=off"),
        ({"FENCIL_CACHE_DIR": "f.fen/below"}, "f.fen/below cannot be made: Not a directory"),
        ({"FENCIL_CACHE_DIR": "f.fen"}, "f.fen cannot be opened: Not a directory"),
        ({"FENCIL_CACHE_DIR": "", "XDG_CACHE_HOME": "", "HOME": ""}, "has no folder"),
        ({"FENCIL_CACHE_BYTES": "100"}, "is over its limit of 100"),
    ],
)
def test_settings_that_leave_no_cache(environment, said):
    (problem,) = problems(**environment)
    assert said in problem


def test_a_read_only_folder():
    Path(".cache").mkdir(0o500)
    # The superuser may write anywhere, unless the process gives that right up.
    plain_user = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
    if subprocess.run([*plain_user, "test", "!", "-w", ".cache"]).returncode != 0:
        pytest.skip("no folder is read-only for this user")
    (problem,) = problems(before=plain_user)
    assert ".cache cannot be written: Permission denied" in problem


def test_a_full_disk_leaves_no_draft():
    build = ["gcc", "-shared", "-fPIC", "-xc", "-", "-o", "full.so"]
    subprocess.run(build, input=FULL_DISK, text=True, check=True)
    (problem,) = problems(LD_PRELOAD="./full.so", ASAN_OPTIONS="verify_asan_link_order=0")
    assert ".cache cannot be written: No space left on device" in problem
    assert list(Path(".cache").iterdir()) == []


def test_each_form_of_a_profile_tells_of_a_folder_that_is_not_private():
    Path("<b>").mkdir()
    Path("<b>").chmod(0o775)
    said = "is not private: its group or others can write to it"
    shown = fencil(*WORDS, "--save", "p.json", before=on_ranks(2), FENCIL_CACHE_DIR="<b>")
    assert " ".join(shown.split()).count(f"<b> {said}") == 1
    assert said in " ".join(fencil("profile", "p.json", "--html", "p.html").split())
    page = Path("p.html").read_text()
    assert f"<b> {said}" in html.unescape(page) and f"<b> {said}" not in page

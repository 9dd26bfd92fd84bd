"""The schedule that `fencil ir --after plan` prints after the stage graphs."""

import json
from pathlib import Path

import pytest
from command import NABLA2, fencil, repl

SWEEPS = """
fencil sweeps(a: float64[I, J], b: float64[I, J], n: int64) {
  b @ (I: 2 .. n) <- a[I - 2] + a[I + 2];
  a @ (I: 2 .. n) <- b[I - 1];
  if n < 100 { a @ (I: 1 .. n step 3 width 2) <- a[I - 1]; }
}
"""


@pytest.fixture(autouse=True)
def program():
    Path("sweeps.fen").write_text(SWEEPS)


def schedule(*words):
    graphs, _, text = fencil("ir", *words, "--after", "plan").partition("\n\n")
    assert "kernel 0 over" in graphs
    return text


def sizes(rows, columns):
    return ["--size", f"I={rows}", "--size", f"J={columns}"]


def test_it_follows_the_scalars_given():
    text = schedule("sweeps.fen", "n=20", *sizes(30, 9), "--threads", 1)
    assert text.startswith("schedule for 1 thread, ")
    assert "loop sweeps.0 over (I: 2 .. 20, J: 0 .. 9)" in text
    assert "a over (I: 0 .. 19, J: 0 .. 9) is copied first" in text
    assert "loop sweeps.2 over (I: 1 .. 20 step 3 width 2, J: 0 .. 9)" in text
    assert "wavefront" not in text


def test_it_shows_a_wavefront_and_skips_a_branch_that_is_not_taken():
    text = schedule("sweeps.fen", "n=4000", *sizes(4002, 512), "--threads", 1)
    assert "statements 0 to 1 run as a wavefront over (I: 2 .. 4000)" in text
    assert "with lags of 0, 2 rows" in text
    assert "not scheduled" in text
    assert "loop sweeps.2" not in text


def test_sizes_that_a_run_would_refuse_still_show_the_stage_graphs():
    text = schedule("sweeps.fen", "n=20")
    assert text.startswith("no schedule")
    assert "`b` has I: 0 .. 8" in text


def test_it_has_the_seams_of_a_run():
    share = json.loads(fencil("run", *NABLA2, "--json"))["colorized"]
    seams = round((1 - share) * 30720)
    assert f"loop nabla2.0.seams over (Edge: {seams} listed, K: 0 .. 20)" in schedule(*NABLA2)


def test_the_repl_prints_it():
    shown = repl(":size I=5", "u <- index(I)", ":ir plan u <- u + 1")
    assert any(line.endswith("over (I: 0 .. 5)") for line in shown)

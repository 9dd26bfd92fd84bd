"""What the command says about rounds and steps that run several at a time."""

import json
from pathlib import Path

import pytest
from command import fencil

SMOOTH = """
inner(u) = (I: 1 .. hi(u, I) - 1);
fencil step(u: float64[I, J]) { u @ inner(u) <- (u[I - 1] + u[I + 1]) / 2; }
fencil rounds(u: float64[I, J], seen: float64[T]) {
  for t in 0 .. hi(seen, T) {
    step(u);
    seen @ (T: t .. t + 1) <- u[I = 5, J = 5];
  }
}
"""
# The field and its spare are larger than any cache that a schedule counts on.
FIELD = ["smooth.fen", "u=1", "--size", "I=4000", "--size", "J=512", "--threads", 2]


@pytest.fixture(autouse=True)
def program():
    Path("smooth.fen").write_text(SMOOTH)


def test_the_plan_shows_the_time_block():
    text = fencil("ir", *FIELD, "--size", "T=20", "--after", "plan")
    assert "u and its spare swap their memory" in text
    assert "the rounds of statement 0 run 16 at a time, as a wavefront over (I: 0 .. 4000)" in text
    assert "statement 3 runs afterwards" in text
    assert "several steps run 16" in fencil("ir", *FIELD, "--entry", "step", "--after", "plan")


def test_steps_that_run_at_one_time_share_their_time():
    report = json.loads(fencil("run", *FIELD, "--entry", "step", "--steps", 21, "--json"))
    first, last = report["step_ms"][0], report["step_ms"][-1]
    assert report["step_ms"] == [first] * 11 + [last] * 10


@pytest.mark.parametrize(
    ("words", "calls"),
    [(["--entry", "step", "--steps", 21], 21), (["--size", "T=21", "--steps", 1], 1)],
)
def test_a_profile_counts_every_round(words, calls):
    (whole,) = json.loads(fencil("profile", *FIELD, *words, "--json"))["fencils"]
    assert whole["time"]["calls"] == calls
    assert {s["time"]["calls"] for s in whole["statements"]} == {21}
    sweep = whole["statements"][0]
    assert sweep["bytes"] == 21 * (4000 + 3998) * 512 * 8
    assert any("in one pass over memory" in note for note in sweep["plan"])
    assert sum(s["time"]["total_ms"] for s in whole["statements"]) <= whole["time"]["total_ms"]

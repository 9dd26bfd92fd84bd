"""The NAS MG example gives the published norms. $FENCIL_TEST_CLASSES may be SWA."""

import os
import subprocess
from pathlib import Path

import pytest
from command import FENCIL, on_ranks

PROGRAM = Path(FENCIL).with_name("nas_mg")
PUBLISHED = {"S": 0.5307707005734e-04, "W": 0.6467329375339e-05, "A": 0.2433365309069e-05}


def last_word(ranks, *arguments):
    launcher = map(str, on_ranks(ranks)) if ranks > 1 else []
    output = subprocess.check_output([*launcher, PROGRAM, *arguments], text=True, timeout=300)
    assert f"Ranks: {ranks}\n" in output
    return output.split()[-1]


@pytest.mark.parametrize("size", os.environ.get("FENCIL_TEST_CLASSES", "SW"))
def test_the_norm_is_the_published_one_on_any_ranks(size):
    (norm,) = {last_word(ranks, size) for ranks in (1, 2, 3, 4)}
    assert float(norm) == pytest.approx(PUBLISHED[size], rel=1e-8, abs=0)


def test_every_level_may_be_distributed():
    norm = last_word(3, "S", "distribute=always", "partition=blocks")
    assert float(norm) == pytest.approx(PUBLISHED["S"], rel=1e-8, abs=0)


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [([], 2, "usage"), (["Z"], 2, "usage"), (["S", "thread=2"], 1, "thread")],
)
def test_bad_usage(arguments, status, message):
    done = subprocess.run([PROGRAM, *arguments], capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (status, "")
    assert message in done.stderr

"""Batch systems cap the addresses of a process."""

from pathlib import Path

import pytest
from command import IS_SANITIZED, ROOT, fencil

pytestmark = pytest.mark.skipif(IS_SANITIZED, reason="a sanitizer reserves terabytes")
CAPPED = ["sh", "-c", 'ulimit -v 450000; exec "$0" "$@"']


def chain(terms):
    Path("f.fen").write_text(f"fencil f(x: float64) {{ x <- x{' + x' * terms}; }}")
    return ["run", "f.fen", "x=1", "--no-cache", "--threads=2"]


@pytest.mark.parametrize(
    "words",
    [
        ["nabla2.fen", "--mesh=icosahedral:R2B2", "vn=1"],
        ["stencils/hdiff.cpp", "--size=I=8", "--size=J=8", "u=1", "coeff=1"],
    ],
)
def test_a_compilation_needs_less_than_512_mib(words):
    flags = ["--size=K=4", "--no-cache", "--threads=2"]
    fencil("run", ROOT / "examples" / words[0], *words[1:], *flags, before=CAPPED)


def test_the_stack_grows_with_the_depth():
    assert fencil(*chain(3000), before=CAPPED).startswith("x = 3001.0\n")
    assert "MiB for a stack" in fencil(*chain(45000), before=CAPPED, status=1)
    assert fencil(*chain(45000), "--interpret").startswith("x = 45001.0\n")

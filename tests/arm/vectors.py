"""Usage: vectors.py CPU COMMAND...

Checks that the inner loops of nabla2 and hdiff are vector code on that Arm CPU, and that math
functions are called with vectors.
"""

import re
import subprocess
import sys
import tempfile
from pathlib import Path

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"
PROGRAMS = {
    "nabla2": [EXAMPLES / "nabla2.fen", "--mesh=icosahedral:R2B2", "--size=K=80"],
    "hdiff": [EXAMPLES / "stencils" / "hdiff.cpp", "--size=I=64", "--size=J=64", "--size=K=80"],
}
ARITHMETIC = r"\tf(?:add|sub|subr|mul|div|divr|n?m(?:la|ls|ad|sb|add|sub))\t"


def inner_loops(assembly):
    """The text from each label to a jump back to it, unless it holds another such loop."""
    loops = []
    for jump in re.finditer(r"\t(?:b|b\.\w+|[ct]bn?z)\t.*?(\.LBB\w+)\n", assembly):
        start = assembly.rfind(f"\n{jump[1]}:", 0, jump.start())
        if start >= 0:
            loops.append((start, jump.end()))
    return [
        assembly[start:end]
        for start, end in loops
        if not any(start < other and last < end for other, last in loops)
    ]


def main(cpu, *command):
    def assembly(*words):
        return subprocess.check_output([*command, "ir", *words, "--after=asm"], text=True)

    register = r"v\d+\.2d" if cpu in ("neon", "sve128") else r"z\d+\.d"
    for name, words in PROGRAMS.items():
        loops = "".join(inner_loops(assembly(*words)))
        wide = len(re.findall(ARITHMETIC + register, loops))
        narrower = len(re.findall(ARITHMETIC, loops)) - wide
        print(f"{name}: the inner loops have {wide} operations on whole vectors, {narrower} others")
        assert wide >= 10 and narrower == 0

    with tempfile.NamedTemporaryFile("w", suffix=".fen") as file:
        print("fencil f(u: float64[I]) { u <- sin(u) + exp(u); }", file=file, flush=True)
        calls = set(re.findall(r"\tbl\t(\w+)", assembly(file.name, "--size=I=1000")))
    print("math functions:", *sorted(calls))
    assert "Sleef_finz_sind2_u10advsimd" in calls
    assert any(re.fullmatch(r"fencil_exp_\dx16", each) for each in calls)


if __name__ == "__main__":
    main(*sys.argv[1:])

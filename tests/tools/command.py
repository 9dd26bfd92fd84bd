"""Runs the command that $FENCIL_COMMAND names."""

import os
import subprocess
from pathlib import Path

ROOT = Path(__file__).parent.parent.parent
FENCIL = os.environ.get("FENCIL_COMMAND", str(ROOT / "build" / "bin" / "fencil"))
IS_SANITIZED = b"__asan_init" in Path(FENCIL).read_bytes()
NABLA2 = [
    ROOT / "examples" / "nabla2.fen",
    "--mesh",
    "icosahedral:R2B4",
    "--size",
    "K=20",
    "vn=elat",
]


def fencil(*words, status=0, before=(), text="", **environment):
    """Both of its outputs, in the order in which it wrote them."""
    done = subprocess.run(
        list(map(str, [*before, FENCIL, *words])),
        input=text,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        env=os.environ | environment,
        text=True,
        timeout=600 if IS_SANITIZED else 120,
    )
    assert done.returncode == status, done.stdout
    return done.stdout


def repl(*inputs, status=0):
    return fencil("repl", text="\n".join(inputs), status=status).splitlines()


def on_ranks(count):
    return [ROOT / "scripts" / "mpirun-local", "-n", count]

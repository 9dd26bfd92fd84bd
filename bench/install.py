"""Installs fencil's package and the peers from PyPI, each into a virtual environment of its own."""

import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

from bench.worker import BenchError

SCRIPTS = Path(__file__).parent.parent / "scripts"
REQUIREMENTS = {"halide": "halide==21.0.0", "gtfn": "gt4py==1.2.1"}
ICON4PY = [
    f"icon4py-{part}==0.4.1" for part in ("common[io]", "atmosphere-dycore", "atmosphere-diffusion")
]
PIP_INSTALL = ("-m", "pip", "install", "--quiet", "--disable-pip-version-check", "--no-compile")


class UnavailableError(BenchError):
    """The run goes on without this peer."""


def run(what: str, *command: str | Path) -> None:
    print(f"Installing {what}", file=sys.stderr)
    if subprocess.run(command, stdout=sys.stderr).returncode != 0:
        raise UnavailableError(f"{what} could not be installed")


def python312() -> Path:
    print("Looking for Python 3.12", file=sys.stderr)
    found = subprocess.run([SCRIPTS / "find-python"], stdout=subprocess.PIPE, text=True)
    if found.returncode != 0:
        raise UnavailableError("it needs Python 3.12")
    return Path(found.stdout.strip())


def environment(venv: Path, base: Callable[[], Path], requirements: Sequence[str]) -> Path:
    python, stamp = venv / "bin" / "python", venv / "installed"
    if not stamp.exists():
        run(f"the environment {venv.name}", base(), "-m", "venv", "--clear", venv)
        run(", ".join(requirements), python, *PIP_INSTALL, *requirements)
        stamp.touch()
    return python


def python_with(peer: str, folder: Path) -> Path:
    """Raises UnavailableError."""
    requirement = REQUIREMENTS[peer]
    base = python312 if peer == "gtfn" else lambda: Path(sys.executable)
    return environment(folder / requirement.replace("==", "-"), base, [requirement])


def python_with_icon4py(folder: Path) -> Path:
    """And with fencil as this checkout builds it now. Raises UnavailableError."""
    python = environment(folder / "icon4py-0.4.1", python312, ICON4PY)
    run("fencil", SCRIPTS / "install-wheel", python)
    return python


def python_with_fencil(folder: Path) -> Path:
    """With the package as this checkout builds it now. Raises UnavailableError."""
    venv = folder / "fencil"
    python = venv / "bin" / "python"
    create = ("-m", "venv", "--clear", "--system-site-packages", "--without-pip")
    with tempfile.TemporaryDirectory() as wheels:
        run("fencil's wheel", SCRIPTS / "build-wheel", wheels)
        run("an environment for fencil", "/usr/bin/python3", *create, venv)
        run("fencil", python, *PIP_INSTALL, "--no-index", *Path(wheels).iterdir())
    return python

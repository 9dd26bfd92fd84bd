"""Installs fencil's package and the peers from PyPI, each into a virtual environment of its own."""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from bench.worker import BenchError

REQUIREMENTS = {"halide": "halide==21.0.0", "gtfn": "gt4py==1.2.1"}
PIP_INSTALL = ("-m", "pip", "install", "--quiet", "--disable-pip-version-check", "--no-compile")


class UnavailableError(BenchError):
    """The run goes on without this peer."""


def run(what: str, *command: str | Path) -> None:
    print(f"Installing {what}", file=sys.stderr)
    if subprocess.run(command, stdout=sys.stderr).returncode != 0:
        raise UnavailableError(f"{what} could not be installed")


def python312(folder: Path) -> Path:
    # A version manager's shim may be on PATH, and yet refuse to run.
    found = shutil.which("python3.12")
    if found and subprocess.run([found, "-V"], capture_output=True).returncode == 0:
        return Path(found)
    prefix = folder / "python3.12"
    if not (prefix / "bin" / "python").exists():
        if not shutil.which("micromamba"):
            raise UnavailableError("it needs python3.12 or micromamba on PATH")
        create = ("micromamba", "create", "--yes", "--quiet", "--channel", "conda-forge")
        run("Python 3.12", *create, "--prefix", prefix, "python=3.12")
    return prefix / "bin" / "python"


def python_with(peer: str, folder: Path) -> Path:
    """Raises UnavailableError."""
    requirement = REQUIREMENTS[peer]
    venv = folder / requirement.replace("==", "-")
    python, stamp = venv / "bin" / "python", venv / "installed"
    if not stamp.exists():
        base = python312(folder) if peer == "gtfn" else Path(sys.executable)
        run(f"an environment for {peer}", base, "-m", "venv", "--clear", venv)
        run(requirement, python, *PIP_INSTALL, requirement)
        stamp.touch()
    return python


def python_with_fencil(folder: Path) -> Path:
    """With the package as this checkout builds it now. Raises UnavailableError."""
    venv = folder / "fencil"
    python = venv / "bin" / "python"
    create = ("-m", "venv", "--clear", "--system-site-packages", "--without-pip")
    with tempfile.TemporaryDirectory() as wheels:
        run("fencil's wheel", Path(__file__).parent.parent / "scripts" / "build-wheel", wheels)
        run("an environment for fencil", "/usr/bin/python3", *create, venv)
        run("fencil", python, *PIP_INSTALL, "--no-index", *Path(wheels).iterdir())
    return python

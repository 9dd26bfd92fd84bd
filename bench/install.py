"""Installs the peers that come from PyPI, each into a virtual environment of its own."""

import shutil
import subprocess
import sys
from pathlib import Path

from bench.worker import BenchError

REQUIREMENTS = {"halide": "halide==21.0.0", "gtfn": "gt4py==1.2.1"}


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
        pip = ("-m", "pip", "install", "--quiet", "--disable-pip-version-check", "--no-compile")
        run(requirement, python, *pip, requirement)
        stamp.touch()
    return python

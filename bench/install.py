"""Installs fencil's package and the peers from PyPI, each into a virtual environment of its own."""

import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from bench.worker import BenchError

SCRIPTS = Path(__file__).parent.parent / "scripts"
REQUIREMENTS = {"halide": "halide==21.0.0", "gtfn": "gt4py==1.2.1", "devito": "devito==4.8.23"}
# Debian's Numba makes no vector code of the wave, and takes four times as long.
REQUIREMENTS["numba_wave"] = "numba==0.68.1"
ATMOSPHERE = ("dycore", "diffusion", "tracer-advection", "microphysics", "muphys")
ICON4PY = [
    f"icon4py-{part}==0.4.1"
    for part in ("common[io]", "driver", *(f"atmosphere-{each}" for each in ATMOSPHERE))
]
# The one that icon4py is tested with. Later ones refuse its advection.
ICON4PY.append("dace==2.0.0a6")
PIP_INSTALL = ("-m", "pip", "install", "--quiet", "--disable-pip-version-check", "--no-compile")


class UnavailableError(BenchError):
    """The run goes on without this peer."""


def run(what: str, *command: str | Path) -> None:
    print(f"Installing {what}", file=sys.stderr)
    if subprocess.run(command, stdout=sys.stderr).returncode != 0:
        raise UnavailableError(f"{what} could not be installed")


def python_312_with(name: str, requirements: Sequence[str]) -> Path:
    """And with fencil as this checkout builds it now. Raises UnavailableError."""
    print(f"Installing {', '.join(requirements)}", file=sys.stderr)
    command = [str(SCRIPTS / "python-with"), f"bench/{name}", *requirements]
    made = subprocess.run(command, stdout=subprocess.PIPE, text=True)
    if made.returncode != 0:
        raise UnavailableError(f"{name} could not be installed")
    return Path(made.stdout.strip())


def python_with(peer: str, folder: Path) -> Path:
    """Raises UnavailableError."""
    requirement = REQUIREMENTS[peer]
    venv = folder / requirement.replace("==", "-")
    if peer == "gtfn":
        return python_312_with(venv.name, [requirement])
    python, stamp = venv / "bin" / "python", venv / "installed"
    if not stamp.exists():
        run(f"an environment for {peer}", sys.executable, "-m", "venv", "--clear", venv)
        run(requirement, python, *PIP_INSTALL, requirement)
        stamp.touch()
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

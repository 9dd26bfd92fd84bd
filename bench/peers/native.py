"""Compiles the C++ peers for this machine."""

import ctypes
import hashlib
import os
import platform
import subprocess
from functools import cache
from pathlib import Path

HERE = Path(__file__).parent
# Without -ffast-math, g++ calls the scalar exp and pow.
TUNING = ["-O3", "-march=native", "-ffast-math"]
# Further flags, by the end of a variant's name. Gathers can be faster on narrower vectors.
WIDTHS: dict[str, list[str]] = {"": []}
# fencil and its peers are held to the same instructions.
WITHOUT_AVX512 = os.environ.get("FENCIL_CPU") == "avx2"
if WITHOUT_AVX512:
    TUNING.append("-mno-avx512f")
elif platform.machine() == "x86_64":
    TUNING.append("-mprefer-vector-width=512")
    WIDTHS[", 256-bit"] = ["-mprefer-vector-width=256"]


@cache
def host_macros() -> bytes:
    """They name the compiler's version and the CPU's features."""
    macros = subprocess.check_output(["g++", *TUNING, "-dM", "-E", "-xc++", os.devnull])
    return b"".join(sorted(macros.splitlines()))


def cached_name(folder: str, stem: str, *ingredients: object) -> Path:
    """A library's path, which changes with its ingredients, the compiler and the CPU."""
    digest = hashlib.sha256(repr((host_macros(), ingredients)).encode()).hexdigest()[:16]
    Path(folder).mkdir(parents=True, exist_ok=True)
    return Path(folder, f"{stem}-{digest}.so")


def link(library: Path, *arguments: str | Path) -> None:
    partial = library.with_suffix(f".{os.getpid()}")
    subprocess.run(["g++", "-shared", "-fPIC", *arguments, "-o", partial], check=True)
    partial.replace(library)


def load(folder: str, stem: str, *options: str) -> ctypes.CDLL:
    source = HERE / f"{stem}.cpp"
    flags = ["-std=c++20", "-fopenmp", *TUNING, *options]
    library = cached_name(folder, stem, flags, source.read_text(), (HERE / "view.hpp").read_text())
    if not library.exists():
        link(library, *flags, source)
    return ctypes.CDLL(str(library))

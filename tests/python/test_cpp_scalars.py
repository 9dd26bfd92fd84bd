"""Scalar C++ has the values through fencil that it has through g++."""

import ctypes
import os
import re
import subprocess

import numpy as np
import pytest
from cpp_generator import Generator
from support import ROOT

import fencil

WRITTEN = (ROOT / "tests" / "cpp" / "scalars.hpp").read_text()
FIRST, COUNT = map(int, os.environ.get("FENCIL_TEST_SEEDS", "0:40").split(":"))
SOURCE = WRITTEN + "".join(Generator(n).function(f"seed_{n}") for n in range(FIRST, FIRST + COUNT))
NAMES = re.findall(r"^CASE\((\w+)\)", SOURCE, re.M)


@pytest.fixture(scope="module")
def native(tmp_path_factory):
    folder = tmp_path_factory.mktemp("native")
    exports = (
        f'extern "C" double {name}(int a, unsigned b, float x, double y) '
        f"{{ return case_{name}(a, b, x, y); }}\n"
        for name in NAMES
    )
    (folder / "cases.cpp").write_text(SOURCE + "".join(exports))
    # The tests' own PATH has no compiler.
    command = "g++ -std=c++20 -w -fwrapv -ffp-contract=off -shared -fPIC cases.cpp -o cases.so"
    subprocess.run(command.split(), cwd=folder, env={"PATH": os.defpath}, check=True)
    return ctypes.CDLL(folder / "cases.so")


@pytest.fixture(scope="module")
def module():
    entries = (
        f"FENCIL void {name}(field<int, I> a, field<unsigned, I> b, field<float, I> x, "
        f"field<double, I> y, field<double, I> out) {{ out = case_{name}(a, b, x, y); }}\n"
        for name in NAMES
    )
    heading = "#include <fencil/stencil.hpp>\nusing fencil::fn::field, fencil::fn::I;\n"
    return fencil.load(source=heading + SOURCE + "".join(entries))


@pytest.mark.parametrize("name", NAMES)
def test_as_gxx(native, module, name):
    rng = np.random.default_rng(0)
    arguments = (
        rng.integers(-9, 10, 300, np.int32),
        rng.integers(0, 40, 300, np.uint32),
        rng.uniform(-2, 2, 300).astype(np.float32),
        rng.uniform(-2, 2, 300),
    )
    function = native[name]
    function.argtypes = [ctypes.c_int, ctypes.c_uint, ctypes.c_float, ctypes.c_double]
    function.restype = ctypes.c_double
    wanted = [function(*row) for row in zip(*(each.tolist() for each in arguments), strict=True)]
    out = np.empty(300)
    module[name].with_options(strict=True)(*arguments, out)
    np.testing.assert_allclose(out, wanted, rtol=0, atol=1e-11 if name == "inexact_math" else 0)

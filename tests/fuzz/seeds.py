"""Usage: seeds.py FOLDER

Fills FOLDER/TARGET with each fuzz target's first inputs, and FOLDER/TARGET.dict with the words that
its reader looks for.
"""

import io
import itertools
import re
import sys
from pathlib import Path

import netCDF4
import numpy as np

ROOT = Path(__file__).parent.parent.parent


def texts(*patterns):
    return [path.read_text() for pattern in patterns for path in sorted(ROOT.glob(pattern))]


def with_parameters(statements):
    names = set(re.findall(r"\b[a-z]\b", statements))
    axes = {"s": "", "c": "Cell, K", "e": "Edge, K", "p": "Vertex, K", "w": "Cell, C2E"}
    parameters = (f"{name}: float64[{axes.get(name, 'I, K')}]" for name in sorted(names))
    return f"fencil f({', '.join(parameters)}) {{ {statements} }}"


def programs():
    yield from texts("examples/*.fen", "bench/workloads/*.fen")
    for text in texts("docs/*.md"):
        yield from re.findall(r"^```\n(.*?)^```", text, re.M | re.S)
    for text in texts("tests/run/*.cpp", "tests/frontend/*.cpp", "tests/jit/*.cpp"):
        yield from re.findall(r'R"\((.*?)\)"', text, re.S)
        for literal in re.findall(r'"(.*?)"', re.sub(r'"\s+"|\$', "", text)):
            if "<-" in literal:
                yield literal if "fencil" in literal else with_parameters(literal)


def arrays():
    for dtype, order, version in itertools.product(["<f8", ">i2", ">f2", "?"], "CF", [1, 2, 3]):
        file = io.BytesIO()
        array = np.arange(12).reshape(2, 3, 2).astype(dtype, order=order)
        np.lib.format.write_array(file, array, (version, 0))
        yield file.getvalue()


def datasets(scratch):
    for kind, records in itertools.product(["CLASSIC", "64BIT_OFFSET", "64BIT_DATA"], [None, 2]):
        with netCDF4.Dataset(scratch, "w", format="NETCDF3_" + kind) as file:
            file.fencil_format = 1
            file.createDimension("time", records)
            file.createDimension("cell", 3)
            file.createVariable("time", "i4", ["time"])[:] = [0, 6]
            file.createVariable("clon", "f8", ["cell"]).valid_max = 4.0
            packed = file.createVariable("u", "i2", ["time", "cell"], fill_value=-1)
            packed.setncatts({"scale_factor": 0.5, "coordinates": "clon", "_Unsigned": "true"})
            packed[:] = np.ones((2, 3))
        yield scratch.read_bytes()


def main(folder):
    folder.mkdir(parents=True, exist_ok=True)
    targets = {
        "text": (programs(), "frontend/text/*.cpp", "frontend/elaborate/*.cpp", "frontend/ir/*"),
        "npy": (arrays(), "runtime/io/npy.cpp"),
        "netcdf": (datasets(folder / "scratch.nc"), "runtime/io/*netcdf*.cpp"),
        "lookup": (texts("examples/lattices/*.json"), "frontend/color/lookup_*.cpp"),
        "profile": (texts("tests/tools/*.json"), "tests/tools/*.json"),
        "cache": (["fencil-cache 1\n00000000\n3\nabc0\n4\n2\nab"], "tests/fuzz/cache.cpp"),
    }
    for name, (seeds, *sources) in targets.items():
        (folder / name).mkdir(exist_ok=True)
        for number, seed in enumerate(seeds):
            data = seed.encode() if isinstance(seed, str) else seed
            (folder / name / f"seed-{number}").write_bytes(data)
        words = {
            word for text in texts(*sources) for word in re.findall(r'"[!#-\[\]-~]{1,24}"', text)
        }
        words |= {'"-1"', '"2147483647"', '"9223372036854775807"', '"1e308"'}
        (folder / f"{name}.dict").write_text("\n".join(sorted(words)) + "\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]))

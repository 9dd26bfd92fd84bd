"""Texts as editors save them give what clean ones give."""

from pathlib import Path

import pytest
from command import ROOT, fencil

FEN = "# größe\nfencil f(s: int64) {\n  s <- 6 *  # six\n  7;\n}\n"
CPP = """#include <fencil/stencil.hpp>
#include "größe.hpp"
// größe
FENCIL void f(long& s) {
  s = SIX * 7;
}
"""
HEADER = "// größe\n#define SIX \\\n  6\n"
SCRIPT = "# größe\n:size I=2  # two\ng(x) =\n  x * 7\n:load größe.fen\ng(6)\n"
FORMS = {
    "byte-order mark": lambda text: text.encode("utf-8-sig"),
    "CRLF": lambda text: text.replace("\n", "\r\n").encode(),
    "CR": lambda text: text.replace("\n", "\r").encode(),
    "tabs, and no last line end": lambda text: text.replace(" ", "\t").rstrip().encode(),
    "Latin-1 comments": lambda text: text.encode().replace(" größe\n".encode(), b" gr\xf6\xdfe\n"),
}


@pytest.mark.parametrize("form", FORMS)
def test_a_source_reads_alike_in_every_form(form):
    texts = {"fen": FEN, "cpp": CPP, "hpp": HEADER, "txt": SCRIPT}
    texts["json"] = (ROOT / "examples" / "lattices" / "kagome.json").read_text()
    for suffix, text in texts.items():
        Path(f"größe.{suffix}").write_bytes(FORMS[form](text))
    for name in ["größe.fen", "größe.cpp"]:
        assert fencil("run", name).startswith("s = 42\n")
    assert fencil("repl", "größe.txt") == "größe.fen: fencil f\n42\n"
    assert "fencil f" in fencil("ir", "größe.fen", "--lattice", "größe.json")


@pytest.mark.parametrize("ending", ["\r\n", "\r"])
def test_a_script_counts_its_lines_under_every_convention(ending):
    Path("s.txt").write_bytes(ending.join(["# one", "", "nothing"]).encode())
    assert fencil("repl", "s.txt", status=1).startswith("s.txt:3:1: error")


@pytest.mark.parametrize(
    "name, words",
    [
        ("größe.fen", "run größe.fen"),
        ("größe.cpp", "run größe.cpp"),
        ("größe.hpp", "run größe.cpp"),
        ("s.txt", "repl s.txt"),
        ("t.json", "mesh torus:3x3 --lattice t.json"),
        ("t.json", "profile t.json"),
    ],
)
def test_utf_16_is_named_as_the_cause(name, words):
    Path("größe.cpp").write_text(CPP)
    Path(name).write_text("\n\n", encoding="utf-16")
    assert f"{name} is not UTF-8 text" in fencil(*words.split(), status=1)

"""The core names a remedy's kind, and each interface words the remedy for its own users."""

import re
from pathlib import Path

import pytest
from command import ROOT, fencil, on_ranks, repl

# The folders of the interfaces, wherever they lie.
INTERFACES = {"api", "cli", "fortran", "include", "python", "session", "hosts", "repl"}
TOKEN = re.compile(
    r'//[^\n]*|R"(\w*)\(.*?\)\1"|\'(?:\\.|[^\'\\\n])\'|(?:"(?:[^"\\\n]|\\.)*"\s*)+', re.S
)


def sources(*endings):
    for top in ["frontend", "jit", "scheduler", "runtime"]:
        yield from (path for path in (ROOT / top).rglob("*") if path.suffix in endings)


def sentences(path):
    """Its string literals that have several words, with adjacent ones joined."""
    for token in TOKEN.finditer(path.read_text()):
        text = re.sub(r'"\s*"', "", token[0].strip())
        if token[0].startswith('"') and " " in text:
            yield text


def test_the_core_names_no_flag_command_or_keyword():
    helps = "".join(fencil(each, "--help") for each in ["run", "profile", "ir", "mesh"])
    flags = set(re.findall(r"--[a-z][a-z-]+", helps)) | {"-I", "-D"}
    commands = set(re.findall(r"^\s*(:[a-z]+)", "\n".join(repl(":help")), re.M))
    assert {"--mesh", "--size", "--after"} <= flags and {":mesh", ":table"} <= commands
    named = re.compile(
        rf"(?<![\w}}-])({'|'.join(flags | commands)})\b"
        r"|`fencil (run|profile|ir|mesh|repl)\b|\bfencil\.(load|[A-Z])|\bfencil_[a-z_]+\b"
        r"|\w=(true|false|True|False)\b"
    )
    core = [
        path
        for path in sources(".cpp", ".hpp")
        if not INTERFACES & set(path.relative_to(ROOT).parts)
    ]
    assert len(core) > 100
    assert [(path.name, s) for path in core for s in sentences(path) if named.search(s)] == []


def test_the_header_lists_every_kind_of_remedy():
    (table,) = (path for path in sources(".cpp") if path.name == "remedy.cpp")
    kinds = re.findall(r'\{"([a-z-]+)",', table.read_text())
    header = (ROOT / "runtime/include/fencil/fencil.h").read_text()
    assert "give-mesh" in kinds
    assert [kind for kind in kinds if not re.search(rf" {kind}[ ,.\n]", header)] == []


ON_MESH = "fencil f(e: float64[Edge], c: float64[Cell]) { c <- sum(e[C2E]); }"


@pytest.mark.parametrize(
    "text, note",
    [
        (ON_MESH, "give a mesh with --mesh FILE or --mesh icosahedral:R2B4"),
        ("fencil f(u: float64[Row]) { u <- 1; }", "give its extent as --size Row=N"),
        ("fencil f() {} fencil g() {}", "choose one with --entry"),
    ],
)
def test_the_command_names_its_flags(text, note):
    Path("f.fen").write_text(text)
    assert fencil("run", "f.fen", status=1).splitlines()[-1] == f"note: {note}"


def test_the_repl_names_its_commands():
    lines = repl("index(Cell)[E2C[0]]", status=1)
    assert lines[-1] == "note: open a mesh with :mesh FILE or :mesh icosahedral:R2B4"


def test_a_message_is_the_same_after_crossing_ranks():
    Path("f.fen").write_text(ON_MESH)
    alone = fencil("run", "f.fen", status=1)
    assert alone.startswith("f.fen:1:") and "^" in alone
    assert alone in fencil("run", "f.fen", status=1, before=on_ranks(2))

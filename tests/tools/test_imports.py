"""`import`, through the command and the REPL."""

import json
from pathlib import Path

import pytest
from command import FENCIL, fencil, on_ranks, repl

MAIN = 'import "lib.fen";\nfencil main(s: float64) { s <- twice(21); }\n'
LIB = "twice(x) = 2 * x;\nfencil other(s: float64) { s <- 7; }\n"


def write(**texts):
    for name, text in texts.items():
        path = Path(name.replace("__", "/") + ".fen")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)


def result(*words):
    return fencil("run", *words).splitlines()[0]


def test_a_file_is_found_beside_its_importer_before_the_include_folders():
    write(a__main=MAIN, b__lib='import "sub/two.fen"; twice(x) = two * x;', b__sub__two="two = 2;")
    write(lib="twice(x) = 0;", c__lib="twice(x) = 1;")
    assert result("a/main.fen", "-I", "b", "-I", "c") == "s = 42.0"
    write(a__lib="twice(x) = 3 * x;")
    assert result("a/main.fen", "-I", "b") == "s = 63.0"


def test_only_the_own_fencils_count_when_none_is_named():
    write(main=MAIN, lib=LIB, bare='import "lib.fen";', both='import "main.fen";')
    assert result("main.fen") == "s = 42.0"
    assert result("main.fen", "--entry", "other") == result("bare.fen") == "s = 7.0"
    assert "--entry" in fencil("run", "both.fen", status=1)
    Path("printed.fen").write_text(fencil("ir", "main.fen"))
    assert result("printed.fen") == "s = 42.0"


def test_a_file_counts_once_by_whatever_way():
    write(lib=LIB, sub__left='import "../lib.fen";', right='import "./link.fen";')
    Path("link.fen").symlink_to("lib.fen")
    write(main='import "sub/left.fen"; import "right.fen"; import "lib.fen";' + MAIN)
    assert result("main.fen") == "s = 42.0"


def test_a_link_finds_the_imports_beside_its_target():
    write(far__main=MAIN, far__lib=LIB)
    Path("near.fen").symlink_to("far/main.fen")
    assert result("near.fen") == "s = 42.0"


def test_declarations_are_imported_and_may_be_repeated():
    declarations = "vertical Level; connectivity Next: Node -> Node;\n"
    write(lib=declarations + "running = scan(fn(s, x) -> s + x, true, 0.0);")
    for own in ["", declarations]:
        body = "fencil f(u: float64[Level], s: float64) { s <- running(u)[Level = 3]; }"
        write(main=f'{own}import "lib.fen";\n{body}')
        assert result("main.fen", "u=1", "--size", "Level=4") == "s = 4.0"


def test_an_import_makes_an_axis_periodic():
    write(lib="periodic I; next(u) = u[I + 1];")
    for own in ["", "periodic I;"]:
        body = "fencil f(u: float64[I], s: float64) { s <- next(u)[I = 3]; }"
        write(main=f'{own}import "lib.fen";\n{body}')
        assert result("main.fen", "u=10 + index(I)", "--size", "I=4") == "s = 10.0"


def test_an_importer_does_not_hide_a_builtin_from_its_import():
    write(lib="direction(x) = sign(x);")
    own = "sign(a, b) = abs(a) * direction(b); fencil f(s: float64) { s <- sign(3, -2.5); }"
    write(main='import "lib.fen";' + own)
    assert result("main.fen") == "s = -3.0"


def test_import_is_no_reserved_word():
    write(main="import(x) = x + 1; g(x) = import(x); fencil f(import: int64) { import <- g(1); }")
    assert result("main.fen") == "import = 2"


@pytest.mark.parametrize(
    ("texts", "parts"),
    [
        ({}, ['main.fen:1:8: error: cannot find "lib.fen"', "give its folder with -I"]),
        ({"main": 'import "lib";', "lib": ""}, ['write the whole name, "lib.fen"']),
        ({"main": 'import ".";'}, ["no regular file"]),
        ({"main": "import lib;"}, ["main.fen:1:8: error", 'write `import "lib.fen";`']),
        ({"main": "import 'lib.fen';"}, ["main.fen:1:8: error", "double quotes"]),
        ({"main": 'import "lib.fen;\n'}, ["main.fen:1:8: error", "no closing"]),
        ({"main": 'fencil f() { import "lib.fen"; }'}, ["main.fen:1:14: error", "move it outside"]),
        ({"lib": 'import "lib.fen";'}, ["lib.fen:1:8: error: lib.fen imports itself", "remove"]),
        (
            {"lib": 'import "b.fen";', "b": '\nimport "main.fen";'},
            ["b.fen:2:8: error: main.fen imports itself, through lib.fen, b.fen", "another file"],
        ),
        (
            {"main": MAIN + "twice = 2;", "lib": LIB},
            ["main.fen:3:1: error: `twice` is defined twice", "first is at lib.fen:1:1", "rename"],
        ),
        ({"lib": LIB + "fencil main() {}"}, ["`main` is defined twice", "lib.fen:3:8"]),
        ({"main": "vertical Z;" + MAIN, "lib": "vertical L;"}, ["lib.fen:1:10: error", "one name"]),
        (
            {"main": "connectivity N: A -> B;" + MAIN, "lib": "connectivity N: A -> A;"},
            ["`N` is defined twice"],
        ),
        ({"lib": "twice(x) = ;"}, ["lib.fen:1:12: error", "lib.fen is imported at main.fen:1:8"]),
        ({"lib": "\ntwice(x) = x * y;"}, ["lib.fen:2:16: error", "`twice` at main.fen:2:32"]),
    ],
)
def test_a_fault_has_its_place_and_a_remedy(texts, parts):
    write(**({"main": MAIN} | texts))
    message = fencil("run", "main.fen", status=1)
    assert [part for part in parts if part not in message] == [], message


def test_an_import_may_have_a_byte_order_mark_and_any_line_ends():
    write(main='import "größe lib.fen";\r\nfencil f(s: float64) { s <- twice(21); }')
    Path("größe lib.fen").write_bytes("# größe\r\ntwice(x) =\r\n  2 * x;\r\n".encode("utf-8-sig"))
    assert result("main.fen") == "s = 42.0"
    Path("größe lib.fen").write_text(LIB, encoding="utf-16")
    assert "is not UTF-8" in fencil("run", "main.fen", status=1)


def test_a_profile_points_into_the_import():
    write(main='import "lib.fen";', lib="\nfencil f(u: float64[I]) {\n  u <- 2 * u;\n}")
    profile = fencil("profile", "main.fen", "u=1", "--size", "I=100", "--json")
    assert "lib.fen:3" in json.dumps(json.loads(profile))


def test_the_autotuner_tunes_again_when_an_import_changes():
    write(main='import "lib.fen"; fencil f(u: float64[I]) { u <- g(u); }')
    counts = []
    for comment in ["", "", "# The code is the same."]:
        write(lib="g(u) = 2 * u;" + comment)
        fencil("run", "main.fen", "u=1", "--size", "I=100", "--autotune")
        counts.append(sum(path.is_file() for path in Path(".cache").rglob("*")))
    assert counts[0] == counts[1] < counts[2]


def test_ranks_with_different_imports_are_refused():
    write(main=MAIN, a__lib=LIB, b__lib=LIB + "unused = 1;")
    first = [*on_ranks(1), FENCIL, "run", "main.fen", "-I", "a", ":", "-n", 1]
    assert "imports" in fencil("run", "main.fen", "-I", "b", before=first, status=1)
    assert "s = 42.0" in fencil("run", "main.fen", "-I", "a", before=first)


def test_the_prompt_imports_definitions_and_declarations():
    write(lib="vertical Level;" + LIB)
    assert repl('a = 1; import "lib.fen"; twice(a)', 'import "lib.fen"', ":list")[:3] == [
        "lib.fen: twice, fencil other",
        "2",
        "lib.fen: twice, fencil other",
    ]
    assert "vertical Level" in repl('import "lib.fen"', ":list")
    assert repl("", '1; import "no.fen"', status=1)[1].startswith("<input>:2:11: error: cannot")


def test_a_script_imports_beside_itself_and_from_the_include_folders():
    write(a__lib=LIB, b__three="three = 3;")
    Path("a/script").write_text('import "lib.fen"\nimport "three.fen"\ntwice(three)')
    assert fencil("repl", "a/script", "-I", "b").splitlines()[-1] == "6"


def test_two_loaded_files_share_an_import():
    write(main=MAIN, lib=LIB, second='import "lib.fen";')
    assert repl(":load main.fen", ":load second.fen")[1] == "second.fen: twice, fencil other"

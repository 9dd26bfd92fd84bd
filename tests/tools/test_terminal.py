"""The REPL and the command on a pseudo-terminal."""

import os
import re
import time
from contextlib import contextmanager
from pathlib import Path

import pexpect
import pytest
from command import FENCIL, ROOT, on_ranks

PROMPT = "fencil> "
UP, LEFT = "\033[A", "\033[D"
# Interpreted, a step of this takes minutes.
SLOW = "scan(fn(s, x) -> s + x, true, 0.0, (K: 0 .. 300000))(sin(u))[K = 299999]"


def spawn(*words, **environment):
    environment = os.environ | {"TERM": "xterm"} | environment
    return pexpect.spawn(
        FENCIL, list(map(str, words)), env=environment, encoding="utf-8", timeout=60
    )


@contextmanager
def prompt(**environment):
    with spawn("repl", **environment) as terminal:
        terminal.delaybeforesend = None
        wait(terminal)
        yield terminal
        terminal.send("\x04")
        terminal.expect(pexpect.EOF)
    assert terminal.exitstatus == 0


def wait(terminal, text=PROMPT):
    """Until the prompt is there, and the terminal passes keys on as they come."""
    terminal.expect_exact(text)
    while terminal.getecho():
        time.sleep(0.001)
    return terminal.before


def enter(terminal, keys):
    """What is shown after the line itself."""
    terminal.send(keys + "\r")
    terminal.expect_exact("\n")
    return wait(terminal).strip()


def test_lines_are_edited_and_remembered():
    with prompt() as terminal:
        assert enter(terminal, f"1 + 3{LEFT}2") == "24"
        assert enter(terminal, f"{UP}0") == "231"
        assert enter(terminal, "5\x012 * ") == "10"
    with prompt() as terminal:
        assert enter(terminal, UP + UP) == "231"


def test_a_relative_folder_for_the_history_is_ignored(monkeypatch):
    monkeypatch.delenv("FENCIL_HISTORY")
    with prompt(HOME=os.path.abspath("home"), XDG_STATE_HOME="near") as terminal:
        assert enter(terminal, "1 + 1") == "2"
    assert Path("home/.local/state/fencil/history").exists() and not Path("near").exists()


def test_an_input_of_several_lines_is_one_entry_of_the_history():
    with prompt() as terminal:
        terminal.send("(1 +\r")
        wait(terminal, "...> ")
        assert enter(terminal, "2)") == "3"
        terminal.send(f"{UP} * 5\r")
        terminal.expect(r"\n15\r")
        wait(terminal)


def test_names_connectivities_commands_and_paths_are_completed():
    Path("stencils").mkdir()
    Path("stencils/größe.fen").write_text("gravity = 9.81;")
    with prompt() as terminal:
        assert enter(terminal, ":loa\tsten\tg\t") == "stencils/größe.fen: gravity"
        assert enter(terminal, "2 * grav\t") == "19.62"
        enter(terminal, ":mesh tor\t8x8")
        assert enter(terminal, ":type dual_ar\t[E2C2V\t[0]]") == "float64[Edge in 3 colors]"
        terminal.send("C2E2\t\t")
        terminal.expect(r"C2E2C +C2E2C2E +C2E2C2E2C +C2E2CO")
        terminal.send("\x15")


def test_imports_are_watched():
    Path("main.fen").write_text('import "lib.fen"; fencil f(s: int64) { s <- answer; }')
    Path("second.fen").write_text('import "lib.fen";')
    Path("lib.fen").write_text("answer = 1;")
    Path("typed.fen").write_text("other = 1;")
    with prompt(NO_COLOR="1") as terminal:
        enter(terminal, ":watch main.fen f(s)")
        Path("lib.fen").write_text("answer = 42;")
        wait(terminal, "s = 42")
        wait(terminal)
        enter(terminal, 'import "typed.fen"')
        Path("typed.fen").write_text("other = 77;")
        wait(terminal, "typed.fen: other")
        wait(terminal)
        # What one file no longer imports stays, as long as another does.
        enter(terminal, ":load second.fen")
        Path("second.fen").write_text("")
        enter(terminal, ":load second.fen")
        assert enter(terminal, "answer + other") == "119"


def test_ctrl_c_drops_an_unfinished_input():
    with prompt() as terminal:
        terminal.send("(1 +\r")
        wait(terminal, "...> ")
        terminal.sendintr()
        wait(terminal)
        assert enter(terminal, "2") == "2"


def test_ctrl_c_stops_a_run_between_two_steps():
    with prompt(NO_COLOR="1") as terminal:
        enter(terminal, ":size I=100000")
        enter(terminal, "u <- 0 * index(I); n <- 0")
        terminal.send(":run 2000000000 u <- u + 1; n <- n + 1\r")
        terminal.expect(r"step \d+ of 2000000000, \d+ s left")
        terminal.sendintr()
        steps = re.search(r"interrupted after (\d+) of", wait(terminal))[1]
        assert enter(terminal, "n") == steps
        assert (
            f"min {steps}  " in enter(terminal, "u")
            and enter(terminal, "fold(and_, true) { u == n }") == "true"
        )


ENDLESS = "while (true) { u <- u + 1; n <- n + 1; }"


@pytest.mark.parametrize("typed", [ENDLESS, "forever(u, n)", ":run 5 forever(u, n)"])
def test_ctrl_c_stops_an_endless_loop_after_a_whole_round(typed):
    with prompt(NO_COLOR="1") as terminal:
        enter(terminal, ":size I=100000")
        enter(terminal, "u <- 0 * index(I); n <- 0")
        enter(terminal, f"fencil forever(u: int64[I], n: int64) {{ {ENDLESS} }}")
        # The first time, it may still be compiling.
        for _ in range(20):
            terminal.send(typed + "\r")
            time.sleep(0.5)
            terminal.sendintr()
            if "interrupted between two rounds" in wait(terminal):
                break
        assert enter(terminal, "n > 0 and min_over(u == n, I)") == "true"


@pytest.mark.parametrize("ranks", [0, 2])
def test_ctrl_c_stops_an_endless_loop_of_the_command(ranks):
    # Its warning shows that the command has started.
    Path("f.fen").write_text(f"fencil f(u: float64[I], n: int64) {{ u <- 1/2; {ENDLESS} }}")
    words = [*(on_ranks(ranks) if ranks else []), FENCIL, "run", "f.fen", "--size", "I=100"]
    words += ["--distribute", "always", "--out", "u=u.npy"]
    with pexpect.spawn(str(words[0]), list(map(str, words[1:])), timeout=60) as terminal:
        terminal.expect("warning")
        time.sleep(1)
        assert terminal.isalive()
        terminal.sendintr()
        terminal.expect(pexpect.EOF)
    assert terminal.exitstatus != 0 and not list(Path().glob("*u.npy*"))


def test_ctrl_c_stops_a_long_step():
    with prompt(NO_COLOR="1") as terminal:
        for line in (":size I=3000", "u <- 1.0 * index(I)", ":set check on"):
            enter(terminal, line)
        terminal.send(f"v <- {SLOW}\r")
        time.sleep(0.5)
        terminal.sendintr()
        assert "error: interrupted" in wait(terminal)
        assert "not defined" in enter(terminal, "v")
        terminal.send(f"u <- {SLOW}\r")
        time.sleep(0.5)
        terminal.sendintr()
        terminal.expect("Ctrl-C again")
        terminal.sendintr()
        assert "within a step" in wait(terminal)
        assert enter(terminal, "u[I = 7]") == "7.0"


def test_a_watched_file_and_its_headers_are_reloaded_at_the_prompt():
    Path("by.hpp").write_text("constexpr int by = 2;")
    Path("f.cpp").write_text(
        '#include <fencil/stencil.hpp>\n#include "by.hpp"\nFENCIL void f(int& y) { y = by; }'
    )

    def save(text):
        Path("new").write_text(text)
        Path("new").replace("by.hpp")

    with prompt(NO_COLOR="1") as terminal:
        assert enter(terminal, ":watch f.cpp f()").endswith("y = 2")
        terminal.send("y + ")
        save("constexpr int by = 30;")
        assert "y = 30" in wait(terminal)
        save("constexpr int by = ;")
        assert "error: expected expression" in wait(terminal)
        assert enter(terminal, "1") == "31"
        assert enter(terminal, "f()") == "y = 30"


def test_a_terminal_gets_colors_and_a_preview():
    inputs = [":size I=8 J=8", "index(I) + index(J)", "oops", ":plot ans"]
    with prompt() as terminal:
        _, _, error, plot = (enter(terminal, line) for line in inputs)
    assert "\033[1;31merror:" in error
    assert plot.count("\u2580") > 500 and plot.endswith("wrote plot.png")
    with prompt(NO_COLOR="1") as terminal:
        shown = [enter(terminal, line) for line in inputs]
    assert "\033[" not in "".join(shown)
    assert "%%%###" in shown[-1]


def test_a_long_run_of_the_command_shows_progress():
    words = ["run", ROOT / "examples" / "nabla2.fen", "--mesh", "icosahedral:R2B3", "vn=1"]
    with spawn(*words, "--size", "K=8", "--steps", 1000000000) as terminal:
        terminal.expect(r"step \d+ of 1000000000, \d+ s left")

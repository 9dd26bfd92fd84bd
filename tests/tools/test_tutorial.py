"""The manual's tutorial, as it is written."""

import re
from pathlib import Path

from command import ROOT, fencil
from manual import blocks
from PIL import Image

MARK = "987654321"


def exchanges():
    """Each input, with what the tutorial says that it shows."""
    found = []
    for block in blocks("tutorial"):
        for line in block.splitlines() if "fencil> " in block else []:
            if line.startswith("fencil> "):
                found.append([line[8:], ""])
            elif line.startswith("   ...> "):
                found[-1][0] += "\n" + line[8:]
            else:
                found[-1][1] += line + "\n"
    return found


def test_the_tutorial_shows_what_it_says():
    Path("examples").symlink_to(ROOT / "examples")
    steps = exchanges()
    assert len(steps) > 15
    # A definition of no interest would show nothing, and a value would replace `ans`.
    script = "".join(f"{typed}\n:field mark: int64 = {MARK}\n" for typed, _ in steps)
    shown = fencil("repl", text=script, status=1).split(f"mark = {MARK}\n")
    for (typed, said), actual in zip(steps, shown[:-1], strict=True):
        pattern = ".*".join(map(re.escape, said.split("...")))
        actual = re.sub(r"<input>:\d+:", "<input>:1:", actual)
        assert re.fullmatch(pattern, actual, re.S), f"{typed}\n{actual}"
    assert Image.open("wind.png").width > 900

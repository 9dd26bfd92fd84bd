"""The examples of the README and of docs/, for the tests that run them."""

import re
import shlex
from pathlib import Path

ROOT = Path(__file__).parent.parent
PAGES = {"README": ROOT / "README.md"} | {page.stem: page for page in ROOT.glob("docs/*.md")}


def _blocks(page, language):
    found = re.findall(r"^```(\w*)\n(.*?)^```$", PAGES[page].read_text(), re.M | re.S)
    return [text for label, text in found if label == language]


def _lines(page, pattern):
    lines = "".join(_blocks(page, "")).replace("\\\n", "").splitlines()
    return [line for line in lines if re.search(pattern, line)]


def blocks(page, language=""):
    """There must be one, since a loop over none would test nothing."""
    found = _blocks(page, language)
    assert found, f"{page} has no block of the language `{language}`"
    return found


def block_with(page, start, language=""):
    (found,) = (text for text in _blocks(page, language) if text.startswith(start))
    return found


def commands(page, pattern):
    """The words of each command line in which the pattern is found. There must be one."""
    found = _lines(page, pattern)
    assert found, f"{page} has no command like {pattern}"
    return [shlex.split(line, comments=True) for line in found]


def pages_with(pattern):
    return sorted(page for page in PAGES if _lines(page, pattern))

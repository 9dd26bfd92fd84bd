"""The examples of the README and of docs/, for the tests that run them."""

import re
import shlex
from pathlib import Path

ROOT = Path(__file__).parent.parent
PAGES = {"README": ROOT / "README.md"} | {page.stem: page for page in ROOT.glob("docs/*.md")}


def blocks(page, language=""):
    found = re.findall(r"^```(\w*)\n(.*?)^```$", PAGES[page].read_text(), re.M | re.S)
    return [text for label, text in found if label == language]


def commands(page, pattern):
    """The words of each command line in which the pattern is found."""
    lines = "".join(blocks(page)).replace("\\\n", "").splitlines()
    return [shlex.split(line, comments=True) for line in lines if re.search(pattern, line)]

"""A lookup table that an earlier version has written."""

import json
from pathlib import Path

from command import fencil

STORED = Path(__file__).parent / "lattice-v1.json"


def test_a_lookup_table_of_version_1_opens_whole():
    stored = json.loads(STORED.read_text())
    assert (stored["format"], stored["version"]) == ("fencil-lattice", 1)
    Path("own.json").write_text(json.dumps(stored | {"name": "stored"}))
    said = fencil("mesh", "torus:6x6", "--lattice", "own.json", "--lattice-out", "back.json")
    assert "lattice: stored" in said
    back = json.loads(Path("back.json").read_text())
    assert (back["colors"], back["connectivities"]) == (stored["colors"], stored["connectivities"])

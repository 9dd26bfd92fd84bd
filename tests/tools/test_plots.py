"""What the pixels of a plot say."""

from pathlib import Path

import numpy as np
import pytest
from command import fencil, on_ranks, repl
from PIL import Image

LOWEST, HIGHEST, GRAY, PAPER = (38, 18, 84), (246, 228, 90), (150, 150, 150), (255, 255, 255)
# Where a globe lies in its picture.
LEFT, TOP, WIDTH, HEIGHT = 24, 56, 960, 480


def pixels(path="plot.png"):
    return np.asarray(Image.open(path))


def where(image, color):
    """Rows and columns, without the key."""
    return np.nonzero((image[:, :-150] == color).all(axis=2))


@pytest.mark.parametrize("location", "cev")
def test_a_sphere_is_a_map_with_equal_areas_and_no_gaps(location):
    inside = f"{location}lat > pi / 6 and sin({location}lon) > 0.01 and {location}lat < 1.56"
    repl(":mesh icosahedral:R2B4", f":plot if {inside} then 1 else 0")
    image = pixels()
    rows, columns = where(image, HIGHEST)
    assert rows.max() < TOP + HEIGHT / 3 and columns.min() > LEFT + WIDTH / 2 - 12
    assert len(rows) / (len(rows) + len(where(image, LOWEST)[0])) == pytest.approx(1 / 8, abs=0.01)
    y, x = np.mgrid[-1 : 1 : HEIGHT * 1j, -1 : 1 : WIDTH * 1j]
    assert (image[TOP : TOP + HEIGHT, LEFT : LEFT + WIDTH][x * x + y * y < 0.98, 2] < 120).all()


def test_a_plane_has_its_first_axis_across_and_any_level():
    corner = "if index(I) == 3 and index(J) == 0 and index(K) == 2 then 1.0 else 0.0"
    repl(
        ":size I=4 J=4 K=3",
        f"u <- {corner}",
        ":plot u K=2",
        ":plot u J=0 side.png",
        ":plot u 0.png",
    )
    rows, columns = where(pixels(), HIGHEST)
    assert (rows.min(), rows.max(), columns.min(), columns.max()) == (536, 695, 570, 729)
    assert where(pixels("side.png"), HIGHEST)[0].min() == 56
    assert len(where(pixels("0.png"), HIGHEST)[0]) == 0


def test_values_that_are_not_numbers_are_gray():
    repl(":size I=2 J=2", ":plot if index(I) == 0 then nan else 1e308 * index(J)")
    assert len(where(pixels(), GRAY)[0]) == pytest.approx(320 * 640, abs=50)
    assert len(where(pixels(), HIGHEST)[0]) == 320 * 320


def test_one_axis_is_a_curve():
    repl(":size K=100000", ":plot index(K)")
    rows, columns = where(pixels(), (48, 66, 140))
    assert np.corrcoef(rows, columns)[0, 1] < -0.999


def test_a_mesh_shows_its_diamonds_colors_and_seams():
    repl(
        ":mesh icosahedral:R2B4",
        ":plot diamonds d.png",
        ":plot colors Edge c.png",
        ":plot seams Edge s.png",
    )

    def shares(path):
        globe = pixels(path)[TOP : TOP + HEIGHT, LEFT : LEFT + WIDTH].reshape(-1, 3)
        counts = np.unique(globe[(globe != PAPER).any(axis=1)], axis=0, return_counts=True)[1]
        return np.sort(counts)[::-1] / counts.sum()

    assert shares("d.png")[:10] == pytest.approx([0.1] * 10, abs=0.01)
    assert shares("c.png")[0] == pytest.approx(shares("c.png")[2], rel=0.2)
    assert shares("s.png")[0] > 0.85
    assert len(where(pixels("s.png"), (208, 78, 80))[0]) > 500


def test_the_command_draws_the_same_on_any_number_of_ranks():
    Path("f.fen").write_text(
        "fencil f(p: float64[Cell, K], s: float64) { p <- p * index(K); s <- 1; }"
    )
    words = ["run", "f.fen", "--mesh", "torus:24x16", "--size", "K=3", "p=sin(clon)"]
    fencil(*words, "--out", "p=one.png:K=2")
    fencil(*words, "--out", "p=three.png:K=2", "--distribute", "always", before=on_ranks(3))
    repl(":mesh torus:24x16", "p <- 2 * sin(clon)", ":plot p")
    assert (pixels("one.png") == pixels("three.png")).all()
    assert (pixels("one.png")[50:] == pixels()[50:]).all()
    before = Path("one.png").read_bytes()
    for output, message in [
        ("p=one.png:K=3", "cannot be shown at K=3"),
        ("p=one.png:J=0", "has no axis J"),
        ("p=one.png:top", "AXIS=INDEX"),
        ("s=one.png", "a single number"),
    ]:
        assert message in fencil(*words, "--out", output, status=1)
    assert Path("one.png").read_bytes() == before

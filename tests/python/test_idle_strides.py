"""A stride that leads to no element is ignored."""

import numpy as np
import pytest
from numpy.lib.stride_tricks import as_strided
from support import PROGRAMS

import fencil


@pytest.mark.parametrize("stride", [0, 3, -8, 8, 2**60])
def test_an_axis_of_length_one(stride):
    u, out = np.arange(12.0), np.zeros(12)
    bound = fencil.load(PROGRAMS).scale.bind(u[None, ::2], 2, out[None, ::2])
    bound()
    bound.update(u=as_strided(u, (1, 6), (stride, 16)), out=as_strided(out, (1, 6), (stride, 16)))
    bound.update(factor=3)
    bound()
    assert (out[::2] == 3 * u[::2]).all() and not out[1::2].any()
    assert sum(map(bound.statistic, ["compilations", "disk_hits", "memory_hits"])) == 1


@pytest.mark.parametrize(
    "shape, strides",
    [((1, 1, 18), (288, 288, 16)), ((1, 1, 18), (0, 5, 16)), ((18, 1, 1), (16, 0, 7))],
)
def test_blocks_of_one_and_a_single_block(shape, strides):
    mesh = fencil.Mesh("torus:3x3")
    number = fencil.load("fencil f(u: float64[Cell, K]) { u <- float64(index(Cell)); }", mesh).f
    memory = np.zeros((18, 2))
    number(fencil.View(as_strided(memory, shape, strides), blocked=18))
    assert memory.tolist() == [[cell, 0] for cell in range(18)]

"""Loops, temporaries and reductions from the command, on threads and on ranks."""

import json

import numpy as np
import pytest
from command import fencil, on_ranks

WAYS = {
    "one thread": ([], ["--threads", 1]),
    "interpreted": ([], ["--interpret"]),
    "horizontal": ([], ["--layout", "horizontal"]),
    "slabs": (on_ranks(3), ["--distribute", "always"]),
    "blocks": (on_ranks(4), ["--distribute", "always", "--partition", "blocks"]),
}


def run(text, inputs, outputs, *flags, before=()):
    with open("model.fen", "w") as file:
        file.write(text)
    for name, values in inputs.items():
        np.save(f"{name}.npy", values)
    given = [f"{name}={name}.npy" for name in inputs]
    asked = [word for name in outputs for word in ("--out", f"{name}=out_{name}.npy")]
    fencil("run", "model.fen", *given, *asked, *flags, before=before)
    return [np.load(f"out_{name}.npy") for name in outputs]


def profile_of(text, *words):
    with open("model.fen", "w") as file:
        file.write(text)
    return json.loads(fencil("profile", "model.fen", "--json", "--steps", 1, *words))


@pytest.mark.parametrize("way", WAYS)
def test_sums_have_the_same_bits_however_they_are_cut(way):
    text = """
    fencil sums(u: float64[I, J, K], band: int32[I, J], i: float64[J, K], j: float64[I, K],
                k: float64[I, J], ij: float64[K], jk: float64[I], bins: float64[B, K]) {
      {i, j, k} <- {sum(u, I), sum(u, J), sum(u, K)};
      {ij, jk, bins} <- {sum(u, I, J), sum(u, J, K), sum(u, I, J, B = band)};
    }"""
    random = np.random.default_rng(1)
    u = random.normal(size=(61, 53, 19)) * 10.0 ** random.integers(-20, 20, (61, 53, 19))
    band = random.integers(-1, 6, (61, 53), dtype=np.int32)
    arguments = text, {"u": u, "band": band}, ["i", "j", "k", "ij", "jk", "bins"], "--size", "B=5"
    plain = run(*arguments)
    wanted = [u.sum(axes) for axes in (0, 1, 2, (0, 1), (1, 2))]
    wanted.append(np.array([u[band == b].sum(0) for b in range(5)]))
    before, flags = WAYS[way]
    for found, first, right in zip(
        run(*arguments, *flags, before=before), plain, wanted, strict=True
    ):
        assert found.tobytes() == first.tobytes()
        np.testing.assert_allclose(found, right, 1e-9)


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("steps", [1, 2, 5])
def test_steps_hand_fields_on(way, steps):
    text = """
    fencil leap(u: float64[I, J], old: float64[I, J]) {
      {u, old} @ (I: 1 .. hi(u, I) - 1) <- {u[I - 1] + u[I + 1] - old, u};
    }"""
    u, old = np.random.default_rng(2).integers(0, 9, (2, 23, 7)).astype(float)
    before, flags = WAYS[way]
    found = run(text, {"u": u, "old": old}, ["u", "old"], "--steps", steps, *flags, before=before)
    for _ in range(steps):
        u[1:-1], old[1:-1] = u[:-2] + u[2:] - old[1:-1], u[1:-1].copy()
    np.testing.assert_array_equal(found, [u, old])


def test_a_round_prepares_nothing_again_and_is_profiled():
    text = """
    fencil rounds(u: float64[I], n: int64) {
      temporary left: int64;
      left <- n;
      for t in 0 .. n { u <- u + t; }
      while (left > 0 and sum(u, I) > 0) { left <- left - 1; }
    }"""

    def counts(n):
        profile = profile_of(text, "--size", "I=9", "u=0", f"n={n}")
        names = [profile["labels"][event[0]] for event in profile["events"]]
        statements = profile["fencils"][0]["statements"]
        added = next(each for each in statements if each["name"] == "u <- u + t")
        return names.count("prepare"), added["time"]["calls"]

    prepared, calls = counts(3)
    assert prepared > 0 and calls == 3
    assert counts(50) == (prepared, 50)


def test_sources_and_fused_temporaries_need_no_memory_of_the_size_of_the_field():
    with open("model.fen", "w") as file:
        file.write("""
        fencil f(u: float64[I, J], v: float64[I, J], source: float64[S], at: int64[S]) {
          temporary square: float64[I, J];
          square <- v * v;
          u <- square + 1;
          u <- u + sum(source, S, I = at, J = at);
        }""")
    sizes = ["--size", "I=99", "--size", "J=99", "--size", "S=3"]
    lowered = fencil("ir", "model.fen", *sizes, "--after", "inline")
    assert "temporary" not in lowered and "u <- fold(plus, u, I, J)" in lowered

"""Fencils as JAX functions, and JAX as the reference for slopes."""

import jax
import jax.numpy as jnp
import jax.scipy.special
import numpy as np
import pytest
from manual import block_with

import fencil
import fencil.jax

jax.config.update("jax_enable_x64", True)

GROW = """
fencil grow(q: float64[I], rate: float64, steps: int64, total: float64) {
  for n in 0 .. steps { q @ (I: 1 .. hi(q, I)) <- q + rate * sin(q[I - 1]); }
  total <- sum(q * q, I);
}
"""
Q = np.linspace(0.1, 2, 7)
# Each kink, and points on both sides of it.
POINTS = np.array([-1.5, -0.5, 0.0, 0.25, 0.5, 1.0, 2.5])


def grown(q, rate):
    for _ in range(5):
        q = q.at[1:].add(rate * jnp.sin(q[:-1]))
    return {"q": q, "total": jnp.sum(q * q)}


@pytest.fixture(scope="module")
def grow():
    function = fencil.jax.function(fencil.load(GROW).grow)
    return lambda q, rate: function(q, rate, steps=5)


def loss_of(function):
    def loss(q, rate):
        found = function(q, rate)
        return found["total"] + jnp.cos(found["q"]).sum()

    return loss


@pytest.mark.parametrize(
    "transformed",
    [
        lambda f: f,
        jax.jit,
        lambda f: jax.grad(loss_of(f)),
        lambda f: jax.jit(jax.value_and_grad(loss_of(f), (0, 1))),
        lambda f: jax.grad(lambda q, rate: f(q, rate)["total"], 1),
        lambda f: jax.jacrev(lambda q, rate: f(q, rate)["q"]),
        lambda f: lambda q, rate: jax.vmap(f, (None, 0))(q, rate * jnp.arange(3)),
        lambda f: lambda q, rate: jax.jit(jax.vmap(jax.grad(loss_of(f))))(jnp.outer(q, q), q),
    ],
)
def test_it_works_under_transformations(grow, transformed):
    q = jnp.array(Q)
    found, wanted = (jax.tree.leaves(transformed(f)(q, 0.3)) for f in (grow, grown))
    for a, b in zip(found, wanted, strict=True):
        np.testing.assert_allclose(a, b, rtol=1e-12, atol=1e-14)
    assert (q == Q).all()


def test_tuples_on_a_mesh():
    mesh = fencil.Mesh("icosahedral:R2B1")
    source = """fencil f(p: {float64[Cell], float32[Edge]}, out: float64[Cell]) {
      out <- p[0] * float64(sum(p[1][C2E])); }"""
    f = fencil.jax.function(fencil.load(source, mesh).f)
    p = jnp.arange(320.0), jnp.ones(480, jnp.float32)
    cells, edges = jax.grad(lambda p: f(p, jnp.zeros(320))["out"].sum())(p)
    assert (cells == 3).all()
    assert (edges == mesh.table("E2C").sum(axis=1)).all()


@pytest.mark.parametrize(
    ("expression", "reference"),
    [
        ("abs(x)", jnp.abs),
        ("maximum(x, 0.5)", lambda x: jnp.maximum(x, 0.5)),
        ("minimum(x, x * x)", lambda x: jnp.minimum(x, x * x)),
        ("max_over(minimum(x, 0.5), I)", lambda x: jnp.minimum(x, 0.5).max() + 0 * x),
        ("max_over(abs(abs(x) - 1.5), I)", lambda x: jnp.abs(jnp.abs(x) - 1.5).max() + 0 * x),
        ("min_over(abs(abs(x) - 0.5), I)", lambda x: jnp.abs(jnp.abs(x) - 0.5).min() + 0 * x),
        ("floor(x) + sign(x) + x % 1", lambda x: jnp.floor(x) + jnp.sign(x) + x % 1),
        ("hypot(x, 0) + power(x, 2)", lambda x: jnp.hypot(x, 0) + x**2),
        ("power(x + 2, x)", lambda x: (x + 2) ** x),
        ("gamma(x + 1.6) * erf(x)", lambda x: jax.scipy.special.gamma(x + 1.6) * jax.lax.erf(x)),
        ("arctan2(x, x - 3) + cbrt(x + 2)", lambda x: jnp.arctan2(x, x - 3) + jnp.cbrt(x + 2)),
        (
            "if x > 0 then sqrt(x) else x",
            lambda x: jnp.where(x > 0, jnp.where(x > 0, x, 1) ** 0.5, x),
        ),
    ],
)
def test_slopes_and_kinks_are_those_of_jax(expression, reference):
    f = fencil.load(f"fencil f(x: float64[I], y: float64[I]) {{ y <- {expression}; }}").f
    weights, y = np.arange(1.0, 8), np.zeros(7)
    _, back = f.vjp("y", "x")({"y": weights}, POINTS, y)
    _, forth = f.jvp("y", "x")({"x": weights}, POINTS, y)
    np.testing.assert_allclose(back["x"], jax.vjp(reference, POINTS)[1](weights)[0], rtol=1e-12)
    np.testing.assert_allclose(forth["y"], jax.jvp(reference, [POINTS], [weights])[1], rtol=1e-12)


def test_errors():
    source = "fencil f(x: float64[I], y: float64[I]) { y <- x[I + 1]; }"
    f = fencil.jax.function(fencil.load(source).f)
    with pytest.raises(fencil.UsageError, match=r"\(x, y\)"):
        f(Q)
    with pytest.raises(fencil.UsageError, match="`x` is float64, but is given complex"):
        f(Q * 1j, Q)
    with pytest.raises(jax.errors.JaxRuntimeError, match=r"`x` has I: 0 \.\. 7, but this needs"):
        jax.block_until_ready(jax.jit(f)(Q, Q))
    with jax.enable_x64(False), pytest.raises(fencil.UsageError, match="jax_enable_x64"):
        f(Q, Q)


def test_the_manual():
    names = {"module": fencil.load(block_with("derivatives", "fencil cool")), "first": Q}
    exec(block_with("derivatives", "import jax", "python"), names)
    cooled = (1 - names["rates"][:, None]) ** 10 * Q
    wanted = (2 * (cooled - 1) * -10 * cooled).sum(axis=1) / (1 - names["rates"])
    np.testing.assert_allclose(names["slopes"], wanted, rtol=1e-12)

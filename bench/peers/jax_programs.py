"""The programs whose gradients are timed, in JAX. `t` has the tables, and `x` the arguments."""

from collections.abc import Mapping
from typing import Any

import jax
import jax.numpy as jnp

Arrays = Mapping[str, Any]
GRAVITY = 9.80616


def around(table: Any, values: Any, weights: Any) -> Any:
    """The weighted sum over each element's neighbors, of which some may be missing."""
    weights = jnp.where(table >= 0, weights, 0)
    weights = weights.reshape(weights.shape + (1,) * (values.ndim - 1))
    return sum(values[table[:, s]] * weights[:, s] for s in range(table.shape[1]))


def across(table: Any, values: Any) -> Any:
    return values[table[:, 1]] - values[table[:, 0]]


def roughness(t: Arrays, x: Arrays) -> Any:
    div, curl = around(t["C2E"], x["vn"], x["div_w"]), around(t["V2E"], x["vn"], x["curl_w"])
    out = across(t["E2C"], div) * x["inv_dual"][:, None]
    return jnp.sum((out - across(t["E2V"], curl) * x["inv_primal"][:, None]) ** 2)


def inversion(t: Arrays, x: Arrays) -> Any:
    def down(state: Any, row: Any) -> Any:
        mixing, q = row
        pivot = 1 + 2 * mixing + mixing * state[0]
        state = -mixing / pivot, (q + mixing * state[1]) / pivot
        return state, state

    def up(below: Any, row: Any) -> Any:
        return (row[1] - row[0] * below,) * 2

    def step(q: Any, _: None) -> Any:
        w = x["w"][t["C2E"]]
        q = q + around(t["C2E2C"], q, w) - q * w.sum(1)[:, None] + x["rate"] * q * (1 - q)
        zeros = jnp.zeros(len(q))
        _, rows = jax.lax.scan(down, (0.0, zeros), (x["mixing"], q.T))
        return jax.lax.scan(up, zeros, rows, reverse=True)[1].T, None

    q, _ = jax.lax.scan(step, x["q"], length=x["steps"])
    return jnp.sum((q - x["observed"]) ** 2)


def tendency(t: Arrays, x: Arrays, h: Any, u: Any) -> tuple[Any, Any]:
    v2e, e2v, exists = t["V2E"], t["E2V"], t["V2E"] >= 0
    outflow = jnp.where(exists, x["outward"] * (h[e2v].mean(1) * u * x["side"])[v2e], 0)
    circulation = x["planetary"] + around(t["C2E"], u * x["distance"], x["circling"])
    pv = (circulation / around(t["C2V"], h, x["kite"]))[t["E2C"]].mean(1)
    kinetic = around(v2e, x["side"] * x["distance"] * u * u, 1.0) / (4 * x["area"])
    bernoulli = GRAVITY * (h + x["ground"]) + kinetic

    def carried(end: int) -> Any:
        vertex = e2v[:, end]
        ahead = x["swept"][vertex] - x["own_swept"][:, end, None]
        weight = 0.5 * jnp.sign(ahead) - ahead
        return (weight * outflow[vertex] * (pv[:, None] + pv[v2e][vertex])).sum(1) / 2

    rate = (carried(0) - carried(1) - across(e2v, bernoulli)) / x["distance"]
    return -outflow.sum(1) / x["area"], rate


def misfit(t: Arrays, x: Arrays) -> Any:
    def step(y: Any, _: None) -> Any:
        rates = [tendency(t, x, *y)]
        for span in (x["dt"] / 2, x["dt"] / 2, x["dt"]):
            rates.append(tendency(t, x, *(a + span * b for a, b in zip(y, rates[-1], strict=True))))
        stages = zip(y, *rates, strict=True)
        return tuple(y + x["dt"] / 6 * (a + 2 * b + 2 * c + d) for y, a, b, c, d in stages), None

    def span(y: Any, observed: Any) -> Any:
        y, _ = jax.lax.scan(step, y, length=x["steps"])
        return y, jnp.sum((y[0] - observed) ** 2)

    return jax.lax.scan(span, (x["h"], x["u"]), x["observed"])[1].sum()

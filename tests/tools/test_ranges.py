"""A field that is read under a guard never shortens a fold or a scan."""

from pathlib import Path

import numpy as np
import pytest
from command import fencil, on_ranks, repl

FIELDS = {"u": np.ones(10), "w": np.full(11, 2.0), "top": np.full(1, 5.0)}
TOTALS = {
    "concat_where(K < 1, top, u)": 14,
    "concat_where(K >= n, u, top)": 14,
    "concat_where((K: 0 .. 1), top, u)": 14,
    "concat_where(K < 1, w, u)": 11,
    "concat_where(K < 10, u, w)": 12,
    "concat_where(K < 20, u, top)": 10,
    "concat_where(K < 1, top * u, 3)": 32,
    "concat_where(K < 1, 3, u + w)": 30,
    "concat_where(K < 1, top, 0) + concat_where(K < 1, 0, u)": 14,
    "u + concat_where(K < 1, top, 0)": 15,
    "w * concat_where(K < 1, top, u[K - 1])": 30,
    "if K == 0 then top else u": 14,
    "if K > 0 and K < hi(u, K) then u else w": 13,
    "w * (if K < 1 then 0 else u[K - 1])": 20,
    "if u > 0 then w else 0": 20,
    "u[K + 1] * (if n > 0 then w else u)": 18,
    "concat_where(K < 1, u, u[K - 1])": 10,
    "if can_deref(u[K + 1]) then u[K + 1] else 7": 16,
    "select(K < 1, u, w)": 19,
    "held": 14,
}
HELD = "temporary held: float64; held <- u; held @ (K: 0 .. 1) <- top;"


def run(body, results, *words, **named):
    for name, values in FIELDS.items():
        np.save(f"{name}.npy", values)
    fields = [f"{name}: float64[K]" for name in FIELDS]
    scalars = [f"s{n}: float64" for n in range(results)]
    Path("f.fen").write_text(f"fencil f({', '.join(fields + scalars)}, n: int64) {{ {body} }}")
    values = [f"{name}={name}.npy" for name in FIELDS]
    return fencil("run", "f.fen", *values, "n=1", *words, **named)


def folded(term):
    return f"fold(plus, 0) {{ {term}; }}"


def scanned(term):
    return f"scan(fn(total, x) -> total + x, false, 0.0)({term})[K = 0]"


@pytest.mark.parametrize("form", [folded, scanned])
@pytest.mark.parametrize("mode", ["--interpret", "--strict", "--distribute=always"])
def test_a_guarded_field_bounds_only_its_side(form, mode):
    body = HELD + "".join(f"s{n} <- {form(term)};" for n, term in enumerate(TOTALS))
    lines = run(body, len(TOTALS), mode, before=on_ranks(2) if "always" in mode else [])
    found = [float(line.split(" = ")[1]) for line in lines.splitlines()[: len(TOTALS)]]
    assert dict(zip(TOTALS, found, strict=True)) == TOTALS


@pytest.mark.parametrize("form", [folded, scanned])
@pytest.mark.parametrize(
    "term",
    [
        "concat_where(K < 2, top, u)",
        "concat_where(K < n + 1, top, u)",
        "concat_where(K < 9, u, top)",
        "concat_where(K < n + 8, u, top)",
        "concat_where((K: 0 .. 10 step 2), top, u)",
        "if K < 2 then top else u",
        "if K < n + 1 then top else u",
        "if n > 0 then top else u",
        "if u > 0 then top else 0",
        "u + (if n > 0 then top else 0)",
    ],
)
def test_a_guarded_field_that_is_too_short_is_refused(form, term):
    said = run(f"s0 <- {form(term)};", 1, "--interpret", status=1)
    assert "`top` has K: 0 .. 1" in said and "note: " in said


def test_a_range_that_is_given_is_taken():
    fold = "s0 <- fold(plus, 0) { (K: 0 .. 10): if u > 1 then top else u; };"
    assert "s0 = 10.0" in run(fold, 1)


def test_a_new_variable_has_the_range_of_both_sides():
    fields = [":size K=1", "top <- 5.0 + index(K)", ":size K=4", "u <- 1.0 * index(K)"]
    assert repl(*fields, "concat_where(K < 1, top, u)")[-1] == "  [5, 1, 2, 3]"

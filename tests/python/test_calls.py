import weakref

import numpy as np
import pytest
from support import PROGRAMS, random

import fencil


@pytest.fixture
def module():
    return fencil.load(PROGRAMS, runtime=fencil.Runtime(cache=False))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda f, u, out: f(u, out=out), "needs a value for `factor`"),
        (lambda f, u, out: f(u, 2, out, factro=2), "no parameter `factro`"),
        (lambda f, u, out: f(u, 2, out, u=u), "`u` twice"),
        (lambda f, u, out: f(u, 2, out, 1), "takes 3 arguments"),
        (lambda f, u, out: f.bind(u, 2), "needs a value for `out`"),
        (lambda f, u, out: f.with_options(frozen="f")(u, 2, out), "no parameter `f`"),
    ],
)
def test_wrong_argument_lists(module, call, message):
    u, out = np.ones((2, 3)), np.zeros((2, 3))
    module.scale(u, 5, np.empty_like(u))
    with pytest.raises(TypeError, match=message) as caught:
        call(module.scale, u, out)
    assert isinstance(caught.value, fencil.UsageError)
    assert not out.any()


def test_scalar_outputs(module):
    u = np.zeros((2, 3))
    assert [module.advance(u), module.advance(u, steps=10), module.advance(u)] == [1, 11, 1]
    counter = np.array(4)
    assert module.advance(u, counter) == counter == 5
    with pytest.raises(fencil.Error, match="`steps`"):
        module.advance(u, 1.5)
    assert module.total(u) == 24


def test_tuples():
    split = fencil.load("""
    fencil split(p: {float64[I], {int32, float64}}, q: {float64[I], bool}, r: {int32, float64}) {
      q <- {p[0] * p[1][1], true};
      r <- p[1];
    }""").split
    u, out = random(4), np.empty(4)
    assert split.parameters == ("p", "q", "r")
    assert split((u, (3, 0.5)), q=(out, None)) == ((None, True), (3, 0.5))
    assert (out == u / 2).all()
    bound = split.bind((u, (3, 0.5)), (out, False))
    bound.update(p=(None, (None, 4)))
    assert bound()[1] == (3, 4)
    assert (out == 4 * u).all()
    with pytest.raises(fencil.UsageError, match=r"tuple of 2 for `p\[1\]`"):
        split((u, 3), (out, None))


def test_steps(module):
    u = np.zeros((2, 3))
    bound = module.advance.bind(u)
    assert [bound(), bound.run(steps=5), bound.run(0)] == [1, 6, 6]
    assert (u == 6).all()
    with pytest.raises(fencil.UsageError):
        bound.run(-1)


def test_a_bound_call_keeps_its_arrays(module):
    u = np.ones((2, 3))
    first = weakref.ref(u)
    bound = module.total.bind(u)
    del u, module
    assert bound() == 6
    assert first() is not None
    u = np.ones((4, 3))
    bound.update(u=u)
    assert first() is None
    assert bound() == 12
    second = weakref.ref(u)
    del u, bound
    assert second() is None


def test_a_scalar_in_place(module):
    u, factor, out = random(2, 3), np.array(2.0), np.empty((2, 3))
    bound = module.scale.bind(u, factor, out)
    factor[()] = 3
    bound()
    assert (out == 3 * u).all()


def test_a_refused_update_changes_nothing(module):
    u, other = np.zeros((2, 3)), np.zeros((2, 3))
    bound = module.advance.bind(u)
    bound.run(3)
    for arguments in ({"u": other, "steps": 0.5}, {"u": other.astype(int)}, {"v": other}):
        with pytest.raises(fencil.Error):
            bound.update(**arguments)
    assert bound() == 4
    assert (u == 4).all()
    assert not other.any()


@pytest.mark.parametrize(("frozen", "compilations"), [((), 1), (["factor"], 2)])
def test_frozen_scalars(module, frozen, compilations):
    u, out = random(2, 3), np.empty((2, 3))
    scale = module.scale.with_options(frozen=frozen)
    bound = scale.bind(u, 1, out)
    for factor in (2, 3):
        bound.update(factor=factor)
        bound()
        assert (out == factor * u).all()
    assert bound.statistic("compilations") == compilations
    for factor in (4, 5):
        scale(u, factor, out)
        assert (out == factor * u).all()


@pytest.mark.parametrize("option", ["strict", "interpret", "check"])
def test_options_that_forbid_contraction(option):
    madd = fencil.load("fencil f(a: float64[I], b: float64[I]) { b <- a * a + b; }").f
    a, b = random(100), random(101)[1:]
    expected = a * a + b
    madd.with_options(**{option: True})(a, b)
    assert (b == expected).all()


def test_check_finds_a_missing_value():
    f = fencil.load("fencil f(a: float64[I], n: int64[I], b: float64[I]) { b <- a[I = n]; }").f
    arguments = np.ones(2), np.array([0, 5]), np.zeros(2)
    f(*arguments)
    assert np.isnan(arguments[2][1])
    with pytest.raises(fencil.Error, match="outside its field"):
        f.with_options(check=True)(*arguments)


def test_autotune_and_layout(module):
    u, out = random(20, 30), np.empty((20, 30))
    module.scale.with_options(autotune=True, layout="horizontal")(u, 2, out)
    assert (out == 2 * u).all()
    with pytest.raises(fencil.UsageError, match="layout"):
        module.scale.with_options(layout="diagonal")(u, 2, out)


@pytest.mark.parametrize("background", [False, True])
def test_compiling_ahead(module, background):
    u, out = random(2, 3), np.zeros((2, 3))
    bound = module.scale.bind(u, 2, out)
    bound.compile(background=background)
    while bound.compiling:
        assert background
    assert bound.statistic("compilations") == 1
    assert not out.any()
    bound()
    assert bound.statistic("compilations") == 1
    assert (out == 2 * u).all()


def test_printing_and_saving(module, tmp_path):
    u = random(2, 3)
    bound = module.scale.bind(u, 2, np.empty_like(u))
    bound()
    assert list(fencil.load(source=bound.ir())) == ["scale"]
    assert "define" in bound.ir("llvm")
    bound.save(out=tmp_path / "out.npy")
    assert (np.load(tmp_path / "out.npy") == 2 * u).all()
    for mistake in (bound.ir, bound.statistic):
        with pytest.raises(fencil.Error, match="nonsense"):
            mistake("nonsense")


def test_a_remedy_is_put_in_terms_of_python():
    function = fencil.load("fencil f(u: float64[I]) { u <- 1; }").f
    with pytest.raises(fencil.Error, match=r'"I": N\} as the first argument of `initialize`'):
        function.initialize()
    for steps in [-1, 1.0, 2**63, None]:
        with pytest.raises(fencil.UsageError, match="is not a number of steps"):
            function.initialize({"I": 1}).run(steps)
    with pytest.raises(fencil.Error, match=r"fencil\.Mesh"):
        fencil.load("fencil f(u: float64[Cell]) { u <- u[C2E2C[0]]; }").f(np.zeros(3))


def test_a_function_takes_fields_in_either_order_of_a_mesh():
    meshes = [fencil.Mesh("icosahedral:R2B2", colorize=colorize) for colorize in (True, False)]
    source = "fencil f(u: float64[Cell], out: float64[Cell]) { out <- u; }"
    function, values = fencil.load(source, meshes[0]).f, np.arange(1280.0)
    for mesh in meshes:
        u, out = mesh.field("float64[Cell]"), meshes[0].field("float64[Cell]")
        u.copy_from(values)
        function(u, out)
        assert (out.to_numpy() == values).all()

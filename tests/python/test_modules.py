import numpy as np
import pytest
from support import PROGRAMS

import fencil


def adding(amount):
    return f"fencil add(u: float64[I]) {{ u <- u + {amount}; }}"


def test_paths_and_texts(tmp_path):
    path = tmp_path / "{odd} é.fen"
    path.write_text(PROGRAMS)
    for module in (fencil.load(path), fencil.load(PROGRAMS), fencil.load(source=PROGRAMS)):
        assert list(module) == ["scale", "smooth", "advance", "total"]
        assert module["total"](np.ones((2, 2))) == 4
        assert "total" in dir(module)
    with pytest.raises(AttributeError, match="it has: scale, smooth"):
        module.scales()


def test_names_that_python_has_a_use_for():
    module = fencil.load("fencil reload(self: int64, lambda: int64) { lambda <- self + 1; }")
    assert module["reload"](self=1) == module["reload"].bind(self=1)() == 2
    assert module.reload("fencil reload(s: int64) { s <- 7; }")
    assert module["reload"]() == 7


@pytest.mark.parametrize(
    ("load", "message"),
    [
        (lambda: fencil.load("absent.fen"), "absent.fen"),
        (lambda: fencil.load("fencil f(u: float64[I]) {\n u <- v; }"), r":2:7: error: .*`v`"),
        (lambda: fencil.load(adding(1) + "\0 and more"), "null character"),
        (lambda: fencil.load(), "either a path or a source"),
        (lambda: fencil.load("f.fen", source=adding(1)), "either a path or a source"),
        (lambda: fencil.load(adding(1), mesh="grid.nc"), "fencil.Mesh"),
        (lambda: fencil.Runtime(threads=-1), "threads"),
    ],
)
def test_failures(load, message):
    with pytest.raises(fencil.Error, match=message):
        load()


def test_imports_of_a_file_and_of_a_text(tmp_path, monkeypatch):
    (tmp_path / "lib.fen").write_text(adding(1))
    (tmp_path / "main.fen").write_text('import "lib.fen";')
    from_file = fencil.load(tmp_path / "main.fen")
    assert list(fencil.load('import "lib.fen";', include=tmp_path)) == ["add"]
    with pytest.raises(fencil.Error, match="as include=FOLDER"):
        fencil.load('import "lib.fen";')
    monkeypatch.chdir(tmp_path)
    assert list(fencil.load('import "lib.fen";')) == ["add"]
    assert not from_file.reload()
    (tmp_path / "lib.fen").write_text(adding(5))
    assert from_file.reload()
    from_file.add(u := np.zeros(2))
    assert list(u) == [5, 5]


def test_each_warning_is_issued_once_at_the_line_of_the_caller():
    with pytest.warns(fencil.ProgramWarning) as issued:
        module = fencil.load(adding("1/2"))
        module.add(np.zeros(2))
        module.add.initialize({"I": 2}, u="1/4")
        module.reload(adding("1/3"))
    assert [str(each.message).split("`")[1] for each in issued] == ["1/2", "1/4", "1/3"]
    assert {each.filename for each in issued} == {__file__}


def test_reloading_a_file(tmp_path):
    path = tmp_path / "add.fen"
    path.write_text(adding(1))
    module, u = fencil.load(path), np.zeros(3)
    add, bound = module.add, module.add.bind(u)
    add(u), bound()
    assert not module.reload()
    path.write_text(adding(10))
    assert module.reload()
    add(u), bound()
    assert (u == 22).all()
    for wrong in (adding("v"), adding(1).replace("64", "32")):
        path.write_text(wrong)
        with pytest.raises(fencil.Error):
            module.reload()
    add(u), bound()
    assert (u == 42).all()


def test_earlier_calls_do_not_hold_a_signature():
    module = fencil.load(adding(1))
    add = module.add
    add(module.field("float64[I]", I=3))
    assert module.reload("fencil add(a: int32, b: int32) { b <- a + 1; }")
    assert (add.parameters, add(a=1)) == (("a", "b"), 2)
    assert module.reload("fencil other(b: int32) { b <- 5; }")
    assert module.other() == 5
    assert not hasattr(module, "add")
    with pytest.raises(fencil.Error, match="`add`"):
        add(a=1)


def test_the_disk_cache(tmp_path):
    def hits(cache):
        runtime = fencil.Runtime(cache=cache, threads=1)
        assert (runtime.threads, runtime.rank, runtime.ranks) == (1, 0, 1)
        bound = fencil.load(adding(1), runtime=runtime).add.bind(np.zeros(3))
        bound()
        return bound.statistic("disk_hits")

    assert [hits(tmp_path), hits(tmp_path), hits(False), hits(False)] == [0, 1, 0, 0]


def test_a_runtime_says_why_it_keeps_no_code_on_disk(tmp_path):
    assert "option `cache`" in fencil.Runtime(cache=False).cache_problem()
    folder = tmp_path / "not UTF-8 \udcff"
    runtime = fencil.Runtime(cache=folder)
    assert runtime.cache_problem() is None
    assert list(folder.iterdir()) == []
    folder.chmod(0o777)
    assert "is not private" in runtime.cache_problem()
    folder.chmod(0o700)
    assert runtime.cache_problem() is None


def test_a_cache_with_room_for_small_entries_only_says_so_after_a_large_one(tmp_path):
    runtime = fencil.Runtime(cache=tmp_path, cache_bytes=4096, profile=True)
    assert runtime.cache_problem() is None
    terms = " ".join(f"u <- u * u + {n};" for n in range(300))
    fencil.load(f"fencil f(u: float64[I]) {{ {terms} }}", runtime=runtime).f(np.zeros(3))
    assert "over its limit of 4096" in runtime.cache_problem()
    assert "has no room" in str(runtime.profile(clear=True))
    assert "disk cache" not in str(runtime.profile())

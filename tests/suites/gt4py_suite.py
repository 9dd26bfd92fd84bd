"""A pytest plugin that runs GT4Py's own cases for `run_gtfn` on fencil. See scripts/test-suite."""

import pytest

from fencil.gt4py import backend


def pytest_addoption(parser):
    parser.addoption("--on-gtfn", action="store_true", help="run the same cases on gtfn itself")
    parser.addoption(
        "--beyond-gtfn", action="store_true", help="also run what gtfn does not support"
    )


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(config, items):
    from next_tests import definitions

    gtfn = definitions.ProgramBackendId.GTFN_CPU

    def uses_gtfn(item):
        values = getattr(getattr(item, "callspec", None), "params", {}).values()
        return any(v is gtfn or (isinstance(v, tuple) and v and v[0] is gtfn) for v in values)

    config.hook.pytest_deselected(items=[item for item in items if not uses_gtfn(item)])
    items[:] = filter(uses_gtfn, items)
    if not config.getoption("on_gtfn"):
        gtfn.load = lambda: backend
    if config.getoption("beyond_gtfn"):
        definitions.BACKEND_SKIP_TEST_MATRIX[gtfn] = []

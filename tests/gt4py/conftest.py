import pytest


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("FENCIL_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
        yield


def pytest_configure(config):
    for text in ("Python is not running in optimized", "Field View Program", "Calling generic"):
        config.addinivalue_line("filterwarnings", f"ignore:{text}")

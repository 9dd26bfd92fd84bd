import pytest


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("FENCIL_CACHE_DIR", str(tmp_path / ".cache"))
    monkeypatch.setenv("FENCIL_HISTORY", str(tmp_path / ".history"))
    monkeypatch.setenv("JITDUMPDIR", str(tmp_path))
    monkeypatch.delenv("NO_COLOR", raising=False)

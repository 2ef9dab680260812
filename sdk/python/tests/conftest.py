import pytest


@pytest.fixture(autouse=True)
def state(tmp_path, monkeypatch):
    monkeypatch.setenv("CELLGATE_STATE_DIR", str(tmp_path / "state"))


@pytest.fixture
def project(tmp_path):
    root = tmp_path / "project"
    root.mkdir()
    (root / "a.txt").write_text("before\n")
    (root / "cellgate.toml").write_text("validators.check.command = ['grep', 'after', 'a.txt']\n")
    return root

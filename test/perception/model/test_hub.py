import json
import shutil

import numpy as np
import pytest
from huggingface_hub import close_session

from ldu_perception import Perceiver
from ldu_perception.model.bundle import ENCODER, MANIFEST, Bundle

# The hub reads its environment when it is imported, so each command needs a fresh process.
pytestmark = pytest.mark.slow


@pytest.fixture
def offline(monkeypatch, tmp_path):
    """Commands then run with no network and nothing in the hub's cache."""

    def cut_off():
        monkeypatch.setenv("HF_HUB_OFFLINE", "1")
        monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "hub"))

    return cut_off


def test_with_no_network_the_error_names_the_command(ldu_process, offline):
    offline()
    assert "ldu pull accurate" in ldu_process("pull", "accurate", fails=True).stderr
    ldu_process("pull", "fast")


def test_a_pull_lasts_and_mends_a_damaged_cache(ldu_process, monkeypatch, tmp_path):
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path))
    assert "Downloading" in ldu_process("pull", "accurate").stderr
    next(tmp_path.rglob("model.safetensors")).resolve().write_bytes(b"cut")
    assert "Downloading" in ldu_process("pull", "accurate").stderr
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    assert "Downloading" not in ldu_process("pull", "accurate").stderr


def test_a_pulled_folder_needs_no_hub(ldu_process, accurate, drive, offline, tmp_path):
    ldu_process("pull", "accurate", "--out", tmp_path / "whole")
    assert Bundle.load(tmp_path / "whole").model_hash == accurate.model_hash
    maps = [Perceiver.load(model)(drive[0].rgb).maps for model in ("accurate", tmp_path / "whole")]
    np.testing.assert_equal(*maps)
    offline()
    ldu_process("pull", tmp_path / "whole")
    (tmp_path / "whole" / ENCODER).write_bytes(b"cut")
    assert f"{ENCODER} is damaged" in ldu_process("pull", tmp_path / "whole", fails=True).stderr


def test_another_file_than_the_one_trained_on_is_refused(
    ldu_process, accurate, monkeypatch, tmp_path
):
    folder = shutil.copytree(accurate.folder, tmp_path / "bundle")
    manifest = json.loads((folder / MANIFEST).read_text())
    manifest["hub_weights"]["sha256"] = 64 * "0"
    (folder / MANIFEST).write_text(json.dumps(manifest))
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "hub"))
    assert "its hash differs" in ldu_process("pull", folder, fails=True).stderr


def test_a_timeout_of_years_does_not_stop_a_download(accurate, monkeypatch, tmp_path):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_ETAG_TIMEOUT", 10**9)
    hub = accurate.manifest.hub_weights
    hub.read("accurate")
    next(tmp_path.rglob(hub.file)).resolve().write_bytes(b"cut")
    close_session()  # only a new connection overflows
    assert len(hub.read("accurate")) > 80e6

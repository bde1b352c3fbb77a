import subprocess
import sys

import numpy as np
import pytest

from ldu_perception.backends import open_backend, open_cpu_backend
from ldu_perception.backends.parity import differing_shares, probe_frame

pytestmark = pytest.mark.openvino


def test_it_agrees_with_onnx_runtime_and_depth_keeps_its_steps(each_bundle, each_perceiver):
    frame = probe_frame(each_bundle.manifest.shapes[0])
    maps = open_backend("openvino", each_bundle).run(*frame)
    assert max(differing_shares(each_perceiver.backend.run(*frame), maps).values()) < 0.02
    assert len(np.unique(maps["depth"])) > 5000


def test_it_gives_the_features_that_calibration_needs(fast):
    frame = probe_frame(fast.manifest.shapes[0])
    ours, reference = (
        open_cpu_backend(name, fast, features=True).run(*frame)["features"].ravel()
        for name in ("openvino", "onnxruntime")
    )
    assert np.corrcoef(ours, reference)[0, 1] > 0.99


def test_a_cache_that_cannot_be_written_only_costs_time(fast, tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("LDU_CACHE_DIR", str(tmp_path / "file"))
    assert "depth" in open_backend("openvino", fast).run(*probe_frame(fast.manifest.shapes[0]))


def test_neither_library_starts_its_telemetry(monkeypatch):
    monkeypatch.delenv("ORT_DISABLE_TELEMETRY", raising=False)
    script = (
        "import os, sys, ldu_perception\n"
        "assert 'onnxruntime' not in sys.modules and os.environ['ORT_DISABLE_TELEMETRY'] == '1'\n"
        "ldu_perception.Perceiver.load(backend='openvino')\n"
        "assert 'openvino' in sys.modules and 'openvino_telemetry' not in sys.modules"
    )
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0

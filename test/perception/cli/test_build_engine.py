from pathlib import Path

import pytest


def test_a_camera_size_builds_its_shape_once(ldu):
    pytest.importorskip("tensorrt_rtx")
    first, second = (ldu("build-engine", "fast", "--size", "1920x1080") for _ in range(2))
    engine = Path(first.stdout.strip())
    assert "-640x352-fp16-" in engine.name
    assert engine.stat().st_size > 1e6
    assert "Building" not in second.stderr


def test_a_wrong_size_shows_a_right_one(ldu):
    assert "like 1280x720" in ldu("build-engine", "fast", "--size", "1080p", fails=True).stderr

def test_a_sound_machine_passes_and_what_is_optional_is_a_note(ldu, monkeypatch, tmp_path):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path))
    said = ldu("doctor").stdout
    assert "ok      Model     'fast' is verified" in said
    assert "note    GPU       No NVIDIA GPU" in said
    assert "Run: ldu pull accurate" in said
    assert not list(tmp_path.iterdir())


def test_each_problem_comes_with_its_fix(ldu, monkeypatch, tmp_path, fast_copy):
    (fast_copy / "graph.onnx").write_text("damaged")
    monkeypatch.setenv("LDU_CACHE_DIR", str(fast_copy / "graph.onnx"))
    monkeypatch.setenv("FASTRTPS_DEFAULT_PROFILES_FILE", str(tmp_path / "gone.xml"))
    said = ldu("doctor", "--model", fast_copy, fails=True).stdout
    profile, cache, model = (line for line in said.splitlines() if line.startswith("problem"))
    assert "gone.xml" in profile
    assert "Set LDU_CACHE_DIR" in cache
    assert "Copy the bundle again" in model

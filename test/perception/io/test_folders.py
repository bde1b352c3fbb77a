import pytest

from ldu_perception import LduError
from ldu_perception.io.folders import new_folder


def test_nothing_is_replaced(tmp_path):
    (tmp_path / "mine").write_text("kept")
    for taken in (tmp_path, tmp_path / "mine"):
        with pytest.raises(LduError, match="not empty"), new_folder(taken):
            pass
    assert (tmp_path / "mine").read_text() == "kept"


def test_content_appears_only_on_success(tmp_path):
    with new_folder(tmp_path / "done") as draft:
        (draft / "result").touch()
        assert not (tmp_path / "done/result").exists()
    with pytest.raises(KeyboardInterrupt), new_folder(tmp_path / "stopped"):
        raise KeyboardInterrupt
    assert sorted(tmp_path.rglob("*")) == [tmp_path / "done", tmp_path / "done/result"]

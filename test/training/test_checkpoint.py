from pathlib import Path

import pytest
import torch

from ldu_perception import LduError
from ldu_training.checkpoint import FILE_NAME, Checkpoint


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ({"ldu_format_version": 2}, "format 2"),
        ({"state_dict": {}}, "did not write it"),
        ({"ldu_format_version": 1, "code": Path.cwd}, "did not write it"),
    ],
)
def test_a_newer_or_foreign_file_is_refused(tmp_path, content, cause):
    torch.save(content, tmp_path / FILE_NAME)
    with pytest.raises(LduError, match=cause):
        Checkpoint.load(tmp_path)


def test_a_cut_file_is_named(trained, tmp_path):
    (tmp_path / FILE_NAME).write_bytes((trained / FILE_NAME).read_bytes()[:5000])
    with pytest.raises(LduError, match=f"{FILE_NAME} is damaged"):
        Checkpoint.load(tmp_path)

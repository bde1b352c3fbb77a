import numpy as np
import pytest

from ldu_perception import LduError
from ldu_perception.io.footage import open_footage
from ldu_perception.io.images import write_image


def names(folder, files):
    for name in files:
        write_image(folder / name, np.zeros((2, 2, 3), np.uint8))
    return [frame.name for frame in open_footage(folder).frames]


def test_pictures_come_in_the_order_of_their_numbers(tmp_path):
    assert names(tmp_path, ["f10.png", "f2.JPG", "f1.png"]) == ["f1", "f2", "f10"]


def test_pictures_of_one_stem_keep_apart(tmp_path):
    assert names(tmp_path, ["a.png", "a.jpg"]) == ["a.jpg", "a.png"]


def test_a_real_video(real_data):
    footage = open_footage(real_data / "highway/highway.mp4")
    frames = [frame.read()[:50].mean((0, 1)) for frame in footage.frames]
    assert (len(frames), footage.length, footage.fps) == (221, 221, 25)
    red, _, blue = frames[0]
    assert blue > red + 30  # the sky


def test_what_is_no_footage_is_named(tmp_path):
    with pytest.raises(LduError, match="holds no pictures"):
        open_footage(tmp_path)
    with pytest.raises(LduError, match="does not exist"):
        open_footage(tmp_path / "drive.mp4")
    (tmp_path / "drive.mp4").write_text("not a video")
    with pytest.raises(LduError, match=r"drive\.mp4 is damaged"):
        open_footage(tmp_path / "drive.mp4")

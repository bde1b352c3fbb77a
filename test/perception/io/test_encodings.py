import random
from types import SimpleNamespace

import numpy as np
import pytest

from ldu_perception import LduError
from ldu_perception.io.encodings import CAMERA_ENCODINGS, decode_camera

COLOR = {"r": 200, "g": 90, "b": 30, "a": 255}


def image(encoding, pixels, padding=0):
    rows = np.pad(np.uint8(pixels).reshape(len(pixels), -1), ((0, 0), (0, padding)))
    height, width = np.shape(pixels)[:2]
    return SimpleNamespace(
        encoding=encoding, height=height, width=width, step=rows.shape[1], data=rows.tobytes()
    )


@pytest.mark.parametrize("padding", [0, 5])
@pytest.mark.parametrize("order", ["rgb", "bgr", "rgba", "bgra"])
def test_channel_orders(order, padding):
    pixels = np.tile([COLOR[channel] for channel in order], (4, 6, 1))
    decoded = decode_camera(image(f"{order}8", pixels, padding))
    np.testing.assert_array_equal(decoded, np.tile([200, 90, 30], (4, 6, 1)))


@pytest.mark.parametrize("pattern", ["rggb", "bggr", "gbrg", "grbg"])
def test_bayer_patterns(pattern):
    mosaic = np.tile(np.reshape([COLOR[site] for site in pattern], (2, 2)), (4, 4))
    assert tuple(decode_camera(image(f"bayer_{pattern}8", mosaic))[4, 4]) == (200, 90, 30)


def test_an_unknown_encoding_is_named():
    with pytest.raises(LduError, match="'h264' is not supported"):
        decode_camera(image("h264", np.zeros((2, 2))))


def test_any_header_gives_its_picture_or_an_error():
    rng, decoded = random.Random(0), 0
    for _ in range(3000):
        width, height, step = rng.randrange(6), rng.randrange(6), rng.randrange(24)
        encoding, data = rng.choice(list(CAMERA_ENCODINGS)), rng.randbytes(rng.randrange(100))
        message = SimpleNamespace(
            encoding=encoding, width=width, height=height, step=step, data=data
        )
        try:
            assert decode_camera(message).shape == (height, width, 3)
            decoded += 1
        except LduError:
            pass
    assert 300 < decoded < 2700

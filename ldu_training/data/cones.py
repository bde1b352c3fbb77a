"""Draws traffic cones, which street datasets show but do not label."""

import numpy as np
from numpy.random import Generator

from ldu_perception.common.arrays import Size
from ldu_perception.simulation.textures import smooth_noise
from ldu_training.data.outliers import Shape

HEIGHT_PX = 128
HEIGHTS_M = (0.4, 1.1)


def draw_cone(rng: Generator) -> Shape:
    """An orange cone on a foot plate, with up to two white bands."""
    size = Size(int(HEIGHT_PX * rng.uniform(0.42, 0.65)), HEIGHT_PX)
    down = np.linspace(0, 1, size.height)[:, None]
    sideways = np.linspace(-1, 1, size.width)
    tilt = rng.uniform(0.01, 0.07)  # seen from above, rings are curved and the plate is deep
    floor = 1 - tilt - rng.uniform(0.02, 0.06)
    across = sideways / np.interp(down, (0, floor), (rng.uniform(0.08, 0.2), rng.uniform(0.6, 0.8)))
    facing = np.sqrt(np.clip(1 - across**2, 0, 1))
    ring = down * (1 - tilt * facing)
    body = (abs(across) <= 1) & (ring <= floor)
    plate = abs(down - (1 + floor - tilt) / 2) <= np.minimum(
        (1 - floor + tilt) / 2, 0.02 + rng.uniform(0.1, 1) * (1 - abs(sideways))
    )

    orange = np.array([rng.uniform(215, 255), rng.uniform(50, 135), rng.uniform(10, 70)])
    paint = np.tile(orange, (*body.shape, 1))
    for middle in ((), (0.4,), (0.28, 0.56))[rng.integers(3)]:
        band = abs(ring - middle * rng.uniform(0.9, 1.1)) < rng.uniform(0.05, 0.1)
        paint[band] = rng.uniform(185, 250)
    paint *= (0.75 + 0.3 * facing + rng.uniform(-0.25, 0.25) * across.clip(-1, 1))[..., None]
    paint[~body] = orange * rng.uniform(0.7, 1) if rng.random() < 0.6 else rng.uniform(25, 70)
    paint *= 1 + rng.uniform(0, 0.12) * smooth_noise(rng, size, (3, 10, 30))[..., None]
    return Shape(np.clip(paint, 0, 255).astype(np.uint8), np.uint8(255) * (body | plate))

import numpy as np

from ldu_training.data.cones import draw_cone
from ldu_training.data.pasting import Paster, Scene
from ldu_training.recipes import PasteSpec


def test_a_cone_widens_to_its_foot():
    rng = np.random.default_rng(0)
    for _ in range(50):
        widths = np.count_nonzero(draw_cone(rng).mask, axis=1)
        assert 0 < widths[0] < widths[len(widths) // 2] < widths[-20:].max()


def test_pasted_cones_are_orange_and_unknown():
    rng = np.random.default_rng(0)
    paster = Paster(PasteSpec(unknown_share=1, cone_share=1), [], [])
    for _ in range(10):
        scene = Scene(np.full((256, 512, 3), 120, np.uint8), {})
        paster(rng, scene)
        red, _, blue = scene.rgb[2::4, 2::4][scene.unknown_maps()[0] > 0.9].mean(0)
        assert red > blue + 10

import pytest

from ldu_perception import LduError
from ldu_perception.offline.datasets import open_dataset
from ldu_training.data.boxes import worth_a_mask
from ldu_training.data.frames import Frames


def test_masks_need_a_teacher_for_the_rest_of_the_frame(recipe_with):
    with pytest.raises(LduError, match=r"teacher\.masks needs teacher\.bundle"):
        recipe_with("teacher.masks=facebook/sam-vit-base")


@pytest.mark.slow
def test_pixels_beside_a_mask_are_no_person_and_no_ground(recipe_with, real_data):
    recipe = recipe_with("teacher={bundle: fast, masks: facebook/sam-vit-base}")
    dataset = open_dataset(real_data / "bdd100k", "train", layout="bdd100k_boxes")
    index = next(x for x in range(len(dataset)) if worth_a_mask(dataset.boxes(x) or (), 720))
    frames = Frames(recipe, [dataset])
    frame = frames.get(0, index)
    labels = frame.targets["labels"]
    beside = labels.values == len(recipe.classes)
    assert beside.any()
    allowed = dict(zip(recipe.class_names, frames.allowed[0][-1], strict=True))
    assert [allowed[name] for name in ("road", "car", "person", "bicycle")] == [1, 1, 0, 0]
    assert not (frame.ground.positions[:, None] == labels.positions[beside]).all(2).any()

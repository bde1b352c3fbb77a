"""A dataset's frames through the pipeline."""

from collections.abc import Callable, Iterable, Iterator

from ldu_perception.arrays import Size
from ldu_perception.camera import resize
from ldu_perception.datasets import Sample
from ldu_perception.evaluation.scoring import Truth
from ldu_perception.evaluation.tally import Case
from ldu_perception.lanes import in_order
from ldu_perception.lens import StatedLens
from ldu_perception.perception import Perception
from ldu_perception.pipeline import Pipeline, Shot

Named = tuple[str, Callable[[], Sample]]


def dataset_cases(
    pipeline: Pipeline, samples: Iterable[Named], lanes: int, fps: float | None = None
) -> Iterator[Case]:
    """With `fps`, the samples are one drive."""

    def perceive(named: Named) -> tuple[str, Shot, Perception, Truth]:
        name, sample = named[0], named[1]()
        size = Size.of(sample.rgb)
        lens = (pipeline.settings.lens or StatedLens(sample.focal_px)).pinhole_at(size)
        image = resize(sample.rgb, pipeline.perceiver.shape_for(size))
        shot = Shot(None, image, size, lens, None, "")
        return name, shot, pipeline.perceive(shot), Truth.of(sample)

    for index, (name, shot, result, truth) in enumerate(in_order(perceive, samples, lanes)):
        time_s = index / fps if fps else None
        yield Case(name, pipeline.judge(shot, result, time_s or 0), truth, time_s)

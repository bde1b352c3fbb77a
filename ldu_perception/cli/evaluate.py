"""`ldu evaluate`."""

import json
from enum import Enum
from pathlib import Path
from typing import Annotated

import typer

from ldu_perception.cli.common import BackendName, Model
from ldu_perception.errors import LduError
from ldu_perception.progress import progress


class Groups(str, Enum):
    DATASET = "dataset"
    CAMVID = "camvid"


def evaluate(
    dataset: Annotated[Path, typer.Argument(help="CamVid, KITTI, or your own labels.")],
    split: Annotated[str | None, typer.Option(help="[default: CamVid's test, KITTI's val]")] = None,
    model: Model = "fast",
    backend: BackendName = "auto",
    groups: Annotated[
        Groups, typer.Option(help="Score the dataset's own labels, or CamVid's 11 groups.")
    ] = Groups.DATASET,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON instead.")] = False,
) -> None:
    """Score a model on a dataset: mIoU and the depth errors."""
    from ldu_perception import Perceiver
    from ldu_perception.classes import CAMVID_GROUPS
    from ldu_perception.datasets import open_dataset
    from ldu_perception.evaluation.scoring import score_dataset

    perceiver = Perceiver.load(model, backend=backend)
    scores = score_dataset(
        perceiver,
        open_dataset(dataset, split, perceiver.classes),
        groups=CAMVID_GROUPS if groups is Groups.CAMVID else None,
        progress=lambda samples: progress(samples, "Evaluating", len(samples)),
    )
    if not scores.headlines():
        raise LduError(f"{dataset} has no truth for what '{model}' predicts. Try another dataset.")
    if as_json:
        typer.echo(json.dumps({"frames": scores.frames, **scores.headlines(), "iou": scores.iou}))
        return
    typer.echo(f"{scores.frames} frames")
    for name, value in scores.headlines().items():
        typer.echo(f"{name:16}{value:7.3f}")
    for name, value in scores.iou.items():
        typer.echo(f"  {name:14}{value:7.3f}")

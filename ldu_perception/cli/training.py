"""`ldu train` and `ldu export`, the commands that need torch."""

from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

from ldu_perception.errors import LduError

Overrides = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Change the recipe: --set trainer.devices=2"),
]


def train(
    recipe: Annotated[Path, typer.Argument(help="A recipe, such as config/train/fast.yaml.")],
    out: Annotated[Path | None, typer.Option(help="The run's folder. [default: runs/NAME]")] = None,
    overrides: Overrides = None,
) -> None:
    """Train a recipe. The same command resumes a run that was stopped."""
    _require_training_extra()
    from ldu_training.recipe import load_recipe

    loaded = load_recipe(recipe, overrides or ())
    from ldu_training.train import train as run

    checkpoint = run(loaded, out or Path("runs") / loaded.name)
    typer.echo(f"Trained. Next: ldu export {checkpoint} --out BUNDLE")


def export(
    checkpoint: Annotated[Path, typer.Argument(help="A checkpoint, or the folder of a run.")],
    out: Annotated[Path, typer.Option(help="A new folder for the bundle.")],
    overrides: Overrides = None,
) -> None:
    """Turn a checkpoint into a calibrated, checked bundle."""
    _require_training_extra()
    from ldu_training.checkpoint import Checkpoint
    from ldu_training.export import export as run

    bundle = run(Checkpoint.load(checkpoint, overrides or ()), out)
    shapes = ", ".join(map(str, bundle.manifest.shapes))
    typer.echo(f"Wrote {out}. It agrees with PyTorch at {shapes}.")
    if bundle.calibration.ood_threshold is None:
        typer.echo(
            "It has no threshold, and never reports OK: the validation frames are too few for "
            f"novelty.false_alarms. Add more, or run `ldu calibrate` with --model {out}."
        )


def _require_training_extra() -> None:
    if missing := [name for name in ("torch", "timm", "lightning") if find_spec(name) is None]:
        raise LduError(f"{missing[0]} is missing. Run in the checkout: pip install '.[train]'")

"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

Model = Annotated[str, typer.Option(help="A bundled model's name, or a bundle folder.")]
BackendName = Annotated[str, typer.Option(help="auto, onnxruntime or tensorrt.")]
FocalPx = Annotated[float | None, typer.Option(help="The focal length in the input's pixels.")]
Hfov = Annotated[float | None, typer.Option(help="The horizontal field of view in degrees.")]
MaskFile = Annotated[
    Path | None, typer.Option(help="A picture that is black on what to leave out, like the bonnet.")
]
Topic = Annotated[str | None, typer.Option(help="The camera, in a bag that has several.")]

NO_LENS = "No depth: without a focal length, metres would be a guess. Give --focal-px or --hfov."

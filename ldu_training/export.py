"""From a checkpoint to a bundle that is known to agree with PyTorch."""

from pathlib import Path

import onnx
import onnxscript.optimizer
import torch
from onnxscript import ir
from safetensors.torch import save
from torch import Tensor

from ldu_perception.backends.base import Backend, graph_feeds
from ldu_perception.backends.onnx_runtime import OnnxRuntimeBackend
from ldu_perception.backends.parity import check_parity, probe_frame
from ldu_perception.bundle import CALIBRATION, GRAPH, WEIGHTS, Bundle, write_bundle
from ldu_perception.errors import LduError
from ldu_perception.io.folders import new_folder
from ldu_training.backend import TorchBackend, describe
from ldu_training.calibration import Calibrator
from ldu_training.checkpoint import Checkpoint
from ldu_training.data.sources import open_sources
from ldu_training.graph import InferenceGraph

# Old enough for the ONNX Runtime and TensorRT of JetPack 6.
OPSET = 18
IR_VERSION = 9


def export(checkpoint: Checkpoint, out: Path) -> Bundle:
    """Calibrate, write and check. Nothing appears at `out` unless all three succeed."""
    recipe = checkpoint.recipe
    with new_folder(out) as draft:
        train = open_sources(recipe, recipe.data.train)
        validation = open_sources(recipe, recipe.data.validation)
        graph = InferenceGraph(checkpoint.network(), recipe).eval()
        weights = _half_weights(graph)
        interface = describe(graph, recipe)
        calibration = Calibrator(graph, recipe, interface).fit(train, validation)
        reference = TorchBackend(graph, interface, calibration)
        files = {
            GRAPH: _weightless_graph(graph, reference, set(weights)),
            WEIGHTS: save(weights),
            CALIBRATION: calibration.to_bytes(),
        }
        terms = sorted({dataset.terms for dataset in (*train, *validation)})
        terms += [recipe.paste.terms] if recipe.paste and recipe.paste.terms else []
        write_bundle(draft, interface, files, encoder=recipe.encoder.name, terms=terms)
        exported = OnnxRuntimeBackend(Bundle.load(draft))
        for shape in interface.shapes:
            check_parity(
                reference.run(*probe_frame(shape)),
                exported.run(*probe_frame(shape)),
                what=f"At {shape}, the exported model differs from PyTorch",
                fix="Nothing was written. Train for longer, or try another encoder.",
            )
    return Bundle.load(out)


def _half_weights(graph: InferenceGraph) -> dict[str, Tensor]:
    weights = {
        name: value.half().contiguous()
        for name, value in graph.network.state_dict().items()
        if value.is_floating_point()
    }
    for name, value in weights.items():
        if not value.isfinite().all():
            raise LduError(f"{name} is not finite in FP16. Train again at a lower learning rate.")
    return weights


def _weightless_graph(graph: InferenceGraph, reference: Backend, weights: set[str]) -> bytes:
    """The ONNX graph for any input size, with each weight an input under its PyTorch name."""
    interface, stride = reference.interface, graph.network.strides[-1]
    calibration = reference.calibration.graph_inputs(interface.prototype_capacity)
    feeds = graph_feeds(*probe_frame(interface.shapes[0]), calibration)
    sides = {1: stride * torch.export.Dim("rows"), 2: stride * torch.export.Dim("columns")}
    program = torch.onnx.export(
        graph,
        kwargs={name: torch.tensor(value) for name, value in feeds.items()},
        dynamic_shapes={name: sides if name == "image" else None for name in feeds},
        output_names=graph.output_names,
        opset_version=OPSET,
        dynamo=True,
        optimize=False,  # it would fold the weights into new, nameless ones
        verbose=False,
    )
    assert program is not None
    model = program.model
    for full_name, value in list(model.graph.initializers.items()):
        if (name := full_name.removeprefix("network.")) in weights:
            del model.graph.initializers[full_name]
            value.const_value, value.name = None, name
            model.graph.inputs.append(value)
    onnxscript.optimizer.optimize(model)
    # Stack traces, with the paths of the machine that exported.
    ir.passes.common.ClearMetadataAndDocStringPass()(model)
    proto = ir.to_proto(model)
    del proto.graph.value_info[:]
    for value in (*proto.graph.input, *proto.graph.output):
        del value.metadata_props[:]
    proto.ir_version = IR_VERSION
    onnx.checker.check_model(proto)
    return bytes(proto.SerializeToString())

"""The Lightning module: steps, validation and the optimiser."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import lightning
import numpy as np
import torch
from lightning.pytorch.loggers import TensorBoardLogger
from lightning.pytorch.utilities.types import OptimizerLRScheduler
from timm.optim import Muon
from torch import Tensor
from torch.utils import data

from ldu_perception.datasets import Dataset
from ldu_perception.evaluation.scoring import score_dataset
from ldu_perception.perceiver import Perceiver
from ldu_perception.render import Painter
from ldu_training.anchor import Anchor
from ldu_training.backend import TorchBackend, describe, unfitted
from ldu_training.checkpoint import header
from ldu_training.data.batches import Batch, Batches, BatchNumbers
from ldu_training.data.feature_cache import FeatureCache, cached_features
from ldu_training.graph import InferenceGraph
from ldu_training.networks.depthwise import quicken_depthwise
from ldu_training.networks.encoder import as_channels_first
from ldu_training.networks.network import LduNetwork
from ldu_training.objective import losses
from ldu_training.recipe import Recipe
from ldu_training.start import inherited_terms

WARM_UP_SHARE = 0.03


class LduModule(lightning.LightningModule):
    def __init__(
        self, recipe: Recipe, batches: Batches, validation: Sequence[Dataset], run_folder: Path
    ) -> None:
        super().__init__()
        self.recipe = recipe
        self.network = LduNetwork(recipe, pretrained=recipe.encoder.pretrained)
        self._anchor = Anchor(self.network.encoder) if recipe.encoder.anchor else None
        self.network.to(memory_format=torch.channels_last)
        quicken_depthwise(self.network)
        self._batches = batches
        self._first_epoch = 0
        self._inherited_terms = inherited_terms(recipe)
        self._validation = validation
        self._feature_cache = FeatureCache(run_folder / "features", recipe)

    def prepare_data(self) -> None:
        if self.recipe.encoder.cached_batches:
            encoder = self.network.encoder.to(self.trainer.strategy.root_device)
            with self.trainer.precision_plugin.forward_context():
                self._feature_cache.fill(self._batches, encoder)

    def train_dataloader(self) -> data.DataLoader[Batch]:
        recipe = self.recipe
        steps = recipe.schedule.steps_per_epoch
        return data.DataLoader(
            self._feature_cache if recipe.encoder.cached_batches else self._batches,
            batch_size=None,
            sampler=BatchNumbers(
                steps, self.global_rank, self.trainer.world_size, self._first_epoch
            ),
            num_workers=recipe.data.workers,
            persistent_workers=recipe.data.workers > 0,
            pin_memory=self.on_gpu,
        )

    def val_dataloader(self) -> range:
        """One step for each validation dataset."""
        return range(len(self._validation))

    def training_step(self, batch: Batch) -> Tensor:
        pixels = as_channels_first(batch["pixels"])
        encoded = cached_features(batch) or self.network.encoder(pixels)
        terms = losses(self.recipe, self.network, self.network.decode(pixels, encoded), batch)
        if self._anchor:
            terms["anchor"] = self.recipe.encoder.anchor * self._anchor.drift(pixels, encoded)
        total = torch.stack(list(terms.values())).sum()
        self.log_dict({f"loss/{name}": value for name, value in terms.items()})
        self.log("loss/total", total, prog_bar=True)
        return total

    def validation_step(self, index: int) -> None:
        """Score whole frames through the code that `ldu evaluate` uses."""
        if not self.trainer.is_global_zero:
            return
        graph = InferenceGraph(self.network, self.recipe).to(self.device)
        interface = describe(graph, self.recipe)
        perceiver = Perceiver(TorchBackend(graph, interface, unfitted(interface)))
        dataset = self._validation[index]
        name = f"{index}_{self.recipe.data.validation[index].layout}"
        for figure, value in score_dataset(perceiver, dataset).figures().items():
            self.log(f"{name}/{figure}", value, batch_size=1, rank_zero_only=True)
        if isinstance(self.logger, TensorBoardLogger):
            sample = dataset[0]
            result = perceiver(sample.rgb, focal_px=sample.focal_px)
            picture = np.moveaxis(Painter(interface).panels(sample.rgb, result.maps), 2, 0)
            self.logger.experiment.add_image(name, picture, self.global_step)

    def configure_optimizers(self) -> OptimizerLRScheduler:
        schedule = self.recipe.schedule
        groups: dict[tuple[float, float], list[Tensor]] = {}
        for name, parameter in self.network.named_parameters():
            if parameter.requires_grad:
                in_encoder = name.startswith("encoder.")
                rate = schedule.encoder_learning_rate if in_encoder else schedule.learning_rate
                decay = schedule.weight_decay if parameter.ndim > 1 else 0.0
                groups.setdefault((rate, decay), []).append(parameter)
        optimizer = Muon(
            [
                {"params": parameters, "lr": rate, "weight_decay": decay}
                for (rate, decay), parameters in groups.items()
            ],
            momentum=0.9,
            nesterov=True,
            betas=(0.9, 0.99),
        )
        steps = self.trainer.estimated_stepping_batches

        def share_of_rate(step: int) -> float:
            warmth = min((step + 1) / (WARM_UP_SHARE * steps), 1)
            return warmth * (1 + math.cos(math.pi * step / steps)) / 2

        scheduler = torch.optim.lr_scheduler.LambdaLR(optimizer, share_of_rate)
        return {
            "optimizer": optimizer,
            "lr_scheduler": {"scheduler": scheduler, "interval": "step"},
        }

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        # Lightning starts the loader before it tells the sampler which epoch is resumed.
        self._first_epoch = checkpoint["epoch"] + 1

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        checkpoint.update(header(self.recipe, self._inherited_terms))

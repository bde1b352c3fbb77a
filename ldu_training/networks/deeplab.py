"""The decoder of DeepLabV3+ (Chen and others, 2018), up to its last layer."""

from collections.abc import Sequence

from torch import Tensor, nn


class DeepLabDecoder(nn.Module):
    stride = 4

    def __init__(self, inputs: Sequence[int], width: int) -> None:
        from segmentation_models_pytorch.decoders.deeplabv3.decoder import DeepLabV3PlusDecoder

        super().__init__()
        self.channels = width
        self.model = DeepLabV3PlusDecoder(
            [0, 0, *inputs],  # it counts the picture and the stem as levels
            encoder_depth=5,
            out_channels=width,
            atrous_rates=(6, 12, 18),
            output_stride=16,
            aspp_separable=False,
            aspp_dropout=0.1,
        )

    def forward(self, pyramid: Sequence[Tensor]) -> Tensor:
        return self.model([None, None, *pyramid])

import math

import pytest
import torch

from ldu_training.ldu import LduHead, cosine_similarity

PROTOTYPES = torch.tensor([[2.0, 0], [0, -1], [3, 4]])


def test_cosines_by_hand():
    pixels = torch.tensor([[3.0, 4], [0, 0]]).T.reshape(1, 2, 1, 2)
    cosines = cosine_similarity(pixels, PROTOTYPES)[0, :, 0].T
    torch.testing.assert_close(cosines, torch.tensor([[0.6, -0.8, 1], [0, 0, 0]]))


def test_the_task_layer_is_linear_in_the_exponential_embedding():
    head = LduHead(2, 1, prototypes=3).eval()
    head.dm.prototypes.data = PROTOTYPES
    head.task.weight.data = torch.tensor([1.0, 2, 3]).view(1, 3, 1, 1)
    head.task.bias.data = torch.tensor([0.5])
    expected = math.exp(-0.6) + 2 * math.exp(0.8) + 3 * math.exp(-1) + 0.5
    assert head(torch.tensor([[3.0, 4]])).prediction.item() == pytest.approx(expected, rel=1e-4)


def test_an_image_is_treated_as_a_pixel_is():
    head, features = LduHead(5, 3, prototypes=4).eval(), torch.randn(2, 5, 6, 7)
    per_pixel, per_image = head(features), head(features[:, :, 2, 3])
    assert [part.shape for part in per_image] == [(2, 3), (2,), (2, 4)]
    for pixels, image in zip(per_pixel, per_image, strict=True):
        torch.testing.assert_close(pixels[..., 2, 3], image)


def test_no_tensor_is_pixels_by_prototypes_by_channels():
    head, features = LduHead(64, 3, prototypes=32), torch.randn(1, 64, 40, 40, requires_grad=True)
    with torch.profiler.profile(profile_memory=True) as profile:
        head(features).prediction.sum().backward()
    largest = max(event.self_cpu_memory_usage for event in profile.events())
    assert features.nbytes / 2 <= largest <= 2 * features.nbytes

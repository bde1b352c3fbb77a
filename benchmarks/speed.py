"""`Perceiver` on whole frames, against eager DeepLabV3+ ResNet-50 alone, in one run.

python benchmarks/speed.py [MODEL [BACKEND]]
"""

import sys
import time
from functools import partial
from statistics import median

import segmentation_models_pytorch as smp
import torch

from ldu_perception import Perceiver
from ldu_perception.arrays import Size
from ldu_perception.backends.parity import probe_frame

FRAMES = [Size(640, 480), Size(1280, 720), Size(1920, 1080), Size(3840, 2160)]
ROUNDS = 5


def milliseconds(call, repeats):
    call()
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        call()
        times.append(1000 * (time.perf_counter() - start))
    return times


@torch.inference_mode()
def main(model="fast", backend="auto"):
    perceiver = Perceiver.load(model, backend=backend)
    peer = smp.DeepLabV3Plus("resnet50", encoder_weights=None, classes=19).eval()
    peer_input = torch.randn(1, 3, 352, 640)
    repeats = 1 if model == "accurate" else 20
    peer_times, times = [], {size: [] for size in FRAMES}
    # In turns, so that a busy moment of the machine falls on both.
    for _ in range(ROUNDS):
        peer_times += milliseconds(partial(peer, peer_input), 3)
        for size in FRAMES:
            rgb, focal_px = probe_frame(size)
            times[size] += milliseconds(partial(perceiver, rgb, focal_px=focal_px), repeats)
    print(f"DeepLabV3+ ResNet-50 at 640x352: {median(peer_times):.0f} ms")
    for size in FRAMES:
        ours = median(times[size])
        ratio = median(peer_times) / ours
        print(f"{model} on {perceiver.backend.name} at {size}: {ours:.1f} ms, {ratio:.1f}x faster")


if __name__ == "__main__":
    main(*sys.argv[1:])

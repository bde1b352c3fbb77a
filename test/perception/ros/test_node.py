"""The real node, in a process of its own, over real DDS."""

import json
import signal
import subprocess
from itertools import count
from pathlib import Path

import cv2
import numpy as np
import pytest

pytest.importorskip("rclpy")

from ldu_perception import Level
from ldu_perception.arrays import Size
from ldu_perception.camera import resize
from ldu_perception.datasets import open_dataset, spread_over
from ldu_perception.evaluation.metrics import DepthMetrics, garg_crop
from ldu_perception.io import messages
from ldu_perception.io.encodings import decode_camera, decode_map
from ldu_perception.io.images import decode_rgb
from ldu_perception.lens import Lens
from ldu_perception.ros.dds import isolate_dds
from ldu_perception.ros.node import LATCHED
from ldu_perception.ros.rig import FRAME_ID, NODE_COMMAND, TOPIC_TYPES, start_rig
from ldu_perception.ros.types import message_class

TOPICS = list(TOPIC_TYPES)
PATIENCE_S = 60
STAMPS = count(1)


def exchange(rig, sample, topics=TOPICS):
    """Twice, as camera_info travels apart from its frame and may come second."""
    lens = Lens.pinhole(Size.of(sample.rgb), sample.focal_px or 700)
    for _ in range(2):
        replies = rig.exchange(next(STAMPS), sample.rgb, lens, topics, PATIENCE_S)
    return replies


def wait_for_stale(rig, text):
    def stale():
        alerts = map(messages.read_alert, rig.received["ood_alert"])
        return [alert for alert in alerts if alert.level == Level.STALE and text in alert.message]

    rig.received.clear()
    assert rig.wait_for(lambda: len(stale()) >= 3, PATIENCE_S)


@pytest.fixture(scope="module")
def rig():
    with start_rig({"backend": "onnxruntime"}, TOPICS) as rig:
        yield rig


def test_every_topic_carries_the_frames_header_and_the_perceivers_result(rig, perceiver, drive):
    sample = drive[75]
    replies = exchange(rig, sample)
    expected = perceiver(sample.rgb, focal_px=sample.focal_px)
    assert {message.header.frame_id for message in replies.values()} == {FRAME_ID}
    for name, values in expected.maps.items():
        np.testing.assert_array_equal(decode_map(replies[name]), values)
    palette = np.array([color for _, color in perceiver.model.classes])
    assert np.array_equal(decode_camera(replies["semantic_color"]), palette[expected.semantic])

    overlay, info = decode_camera(replies["overlay"]), replies["camera_info"]
    assert Size.of(overlay) == (info.width, info.height) == expected.map_size
    assert (info.k[0], info.k[4]) == pytest.approx(
        (520 * info.width / 640, 520 * info.height / 360)
    )
    assert abs(decode_rgb(replies["overlay/compressed"].data, "") - overlay.astype(int)).mean() < 8
    alert = messages.read_alert(replies["ood_alert"])
    assert (alert.level, list(alert.regions)) == (Level.WARN, expected.regions)


def test_real_frames_get_their_true_labels(rig, real_data):
    dataset, right = open_dataset(real_data / "kitti_semantics"), []
    for sample in spread_over(dataset, 8):
        semantic = decode_map(exchange(rig, sample, ["semantic"])["semantic"])
        predicted = stretched(semantic, sample.labels)
        right.append((predicted == sample.labels)[sample.labels != 255].mean())
    assert np.mean(right) > 0.85


def test_real_frames_get_their_true_depth(rig, real_data):
    dataset, metrics = open_dataset(real_data / "kitti_depth"), DepthMetrics()
    for sample in spread_over(dataset, 8):
        depth = decode_map(exchange(rig, sample, ["depth"])["depth"])
        metrics.add(garg_crop(stretched(depth, sample.depth)), garg_crop(sample.depth))
    assert metrics.errors()["abs_rel"] < 0.15


def stretched(values, like):
    return cv2.resize(values, Size.of(like), interpolation=cv2.INTER_NEAREST_EXACT)


def test_its_shared_memory_holds_whole_images(rig, drive):
    exchange(rig, drive[0])
    mapped = Path(f"/proc/{rig.process.pid}/maps").read_text().split()
    large = {
        name for name in mapped if name.startswith("/dev/shm/") and Path(name).stat().st_size > 16e6
    }
    assert len(large) == 2  # its own, and the camera's


def test_labels_are_latched(rig):
    heard = []
    rig.node.create_subscription(
        message_class(messages.STRING), "ldu/labels", heard.append, LATCHED
    )
    assert rig.wait_for(lambda: heard, PATIENCE_S)
    assert json.loads(heard[0].data)[13] == {"id": 13, "name": "car", "color": [0, 0, 142]}


def test_the_alert_goes_stale_when_frames_stop(rig, drive):
    assert messages.read_alert(exchange(rig, drive[0])["ood_alert"]).level == Level.OK
    wait_for_stale(rig, "Waiting for frames on /rig_")


def test_a_bad_frame_is_explained_and_the_next_is_served(rig, drive):
    exchange(rig, drive[0])
    rig.camera.publish(message_class(messages.IMAGE)(width=9, height=9, encoding="rgb8"))
    wait_for_stale(rig, "cannot have a step of 0")
    assert messages.read_alert(exchange(rig, drive[0])["ood_alert"]).level == Level.OK


def test_a_best_effort_camera_with_no_lens_gets_all_but_depth(drive, tmp_path):
    rgb = resize(drive[0].rgb, Size(160, 90))
    with (
        (tmp_path / "log").open("wb") as log,
        start_rig({}, TOPICS, reliable=False, log=log) as rig,
    ):
        wait_for_stale(rig, "Waiting for frames")
        topics = [topic for topic in TOPICS if "depth" not in topic]
        assert not rig.exchange(1, rgb, None, topics, PATIENCE_S)["camera_info"].k.any()
        assert not rig.received["depth"]
    assert "No depth, since no camera_info has arrived" in (tmp_path / "log").read_text()


def test_a_whole_number_parameter_stands_in_for_camera_info(perceiver, drive):
    with start_rig({"focal_px": 520, "backend": "onnxruntime"}, ["depth"]) as rig:
        depth = rig.exchange(1, drive[0].rgb, None, ["depth"], PATIENCE_S)["depth"]
    np.testing.assert_array_equal(decode_map(depth), perceiver(drive[0].rgb, focal_px=520).depth)


def test_an_object_warns_only_once_it_is_in_range(perceiver, drive):
    assert perceiver(drive[66].rgb).regions
    with start_rig({"range_m": 9, "corridor_m": 3.5, "focal_px": 520}, ["ood_alert"]) as rig:
        far, near = (exchange(rig, drive[index], ["ood_alert"])["ood_alert"] for index in (66, 79))
    assert [messages.read_alert(each).level for each in (far, near)] == [Level.OK, Level.WARN]


def test_a_late_result_is_never_ok(drive):
    with start_rig({"max_latency": 0.0001}, ["ood_alert"]) as rig:
        alert = messages.read_alert(exchange(rig, drive[0], ["ood_alert"])["ood_alert"])
    assert (alert.level, alert.reason) == (Level.STALE, "late")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_it_cleanly(number):
    with start_rig({}, ["ood_alert"]) as rig:
        wait_for_stale(rig, "")
        rig.process.send_signal(number)
        assert rig.process.wait(PATIENCE_S) == 0


@pytest.mark.parametrize(
    ("parameter", "cause"),
    [
        ("model:=/nowhere", "'/nowhere' is neither bundled"),
        ("backend:=tensorrt", "No NVIDIA GPU"),
        ("mask:=/nowhere.png", "no mask at /nowhere.png"),
        ("focal_px:=-1", "focal_px: Input should be greater"),
    ],
)
def test_a_bad_start_is_one_clear_line(parameter, cause, monkeypatch):
    isolate_dds()
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    command = [*NODE_COMMAND, "--ros-args", "-p", parameter]
    done = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE_S)
    assert done.returncode == 1
    assert cause in done.stderr.splitlines()[-1]
    assert "Traceback" not in done.stderr

import pytest
import yaml

pytest.importorskip("rclpy")

import rclpy

from ldu_perception.ros.dds import isolate_dds
from ldu_perception.ros.parameters import Parameters


def test_the_shipped_file_holds_every_parameter_at_its_default(checkout):
    shipped = yaml.safe_load((checkout / "config/perception.yaml").read_text())
    assert shipped["/**"]["ros__parameters"] == Parameters().model_dump()


def test_an_edited_copy_reaches_a_node(checkout, tmp_path):
    text = (checkout / "config/perception.yaml").read_text()
    (tmp_path / "mine.yaml").write_text(text.replace("hfov_deg: 0.0", "hfov_deg: 90"))
    isolate_dds()
    context = rclpy.Context()
    context.init(args=["--ros-args", "--params-file", str(tmp_path / "mine.yaml")])
    try:
        assert Parameters.declare(rclpy.create_node("ldu", context=context)).hfov_deg == 90
    finally:
        context.shutdown()


def test_the_vehicle_file_asks_for_the_accurate_model_on_the_gpu(checkout):
    values = yaml.safe_load((checkout / "config/vehicle.yaml").read_text())["/**"][
        "ros__parameters"
    ]
    assert values.keys() <= Parameters.model_fields.keys()
    assert (Parameters(**values).model, values["backend"]) == ("accurate", "tensorrt")

"""The `ldu` node: receive, decode, perceive, publish."""

from concurrent.futures import ThreadPoolExecutor
from threading import Event

import rclpy
from rclpy.clock import Clock, ClockType
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.signals import SignalHandlerOptions

from ldu_perception.arrays import Size
from ldu_perception.errors import LduError
from ldu_perception.io import messages
from ldu_perception.io.encodings import decode_camera
from ldu_perception.io.topics import FRAME_TOPICS, frame_messages
from ldu_perception.lens import Lens
from ldu_perception.monitor import Alert, Level, Monitor
from ldu_perception.perceiver import Perceiver
from ldu_perception.render import Painter
from ldu_perception.ros.alert_output import AlertOutput
from ldu_perception.ros.camera_input import Arrival, CameraInput
from ldu_perception.ros.dds import make_room_for_images
from ldu_perception.ros.parameters import Parameters
from ldu_perception.ros.types import message_class

TICK_S = 0.1
REPEAT_WARNINGS_S = 10.0
LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)


class LduNode(Node):
    def __init__(self) -> None:
        super().__init__("ldu")
        parameters = Parameters.declare(self)
        self._perceiver = Perceiver.load(
            parameters.model,
            backend=parameters.backend,
            mask=parameters.mask,
            score=parameters.score,
        )
        model, backend = self._perceiver.model, self._perceiver.backend
        self.get_logger().info(f"Running '{model.name}' on {backend.name}: {backend.reason}")
        self._monitor = Monitor(
            corridor_m=parameters.corridor_m or None, range_m=parameters.range_m or None
        )
        self._painter = Painter(model)
        self._outputs = {
            topic: self.create_publisher(message_class(type_name), f"~/{topic}", 2)
            for topic, type_name in FRAME_TOPICS.items()
        }
        labels = self.create_publisher(message_class(messages.STRING), "~/labels", LATCHED)
        labels.publish(messages.labels(model.classes))
        self._alerts = AlertOutput(self, parameters.max_latency)
        self._camera = CameraInput(self, parameters.lens)
        self._waiting = self._alerts.explanation = f"Waiting for frames on {self._camera.topic}"
        # Steady, so that a paused simulator cannot pause the STALE alert.
        self.create_timer(TICK_S, self._tick, clock=Clock(clock_type=ClockType.STEADY_TIME))

    def serve(self, stop: Event) -> None:
        """Process frames until told to stop, beside the thread that spins the node."""
        while not stop.is_set():
            if arrival := self._camera.take(TICK_S):
                self._process(arrival)
        self._perceiver.close()

    def _tick(self) -> None:
        self._alerts.publish_if_stale()
        self._camera.match_publishers()

    def _process(self, arrival: Arrival) -> None:
        try:
            image = messages.parse(arrival.data, messages.IMAGE)
            header, rgb = image.header, decode_camera(image)
        except LduError as error:
            self._complain(f"Dropped a frame. {error}")
            return
        lens = self._lens(Size.of(rgb))
        self._alerts.explanation = "Inference is slow, or an engine is being built"
        # A refused engine is not tried again for every frame: this ends the node.
        self._perceiver.prepare(Size.of(rgb))
        try:
            result = self._perceiver(rgb, focal_px=lens.focal_px if lens else None)
        except LduError as error:
            failure = Alert(Level.ERROR, "backend_failure", str(error))
            self._alerts.publish(header, failure, arrival.time)
            self._complain(failure.message)
            return
        alert = self._monitor.update(result, lens)
        self._alerts.publish(header, alert, arrival.time)
        for topic, make in frame_messages(self._painter, header, rgb, lens, result, alert):
            if self._outputs[topic].get_subscription_count():
                self._outputs[topic].publish(make())
        self._alerts.explanation = self._waiting

    def _complain(self, message: str) -> None:
        self._alerts.explanation = message
        self.get_logger().error(message, throttle_duration_sec=REPEAT_WARNINGS_S)

    def _lens(self, frame: Size) -> Lens | None:
        try:
            return self._camera.lens(frame)
        except LduError as error:
            self.get_logger().warning(
                f"No depth, since {error}. Publish a calibration, or set focal_px or hfov_deg.",
                throttle_duration_sec=REPEAT_WARNINGS_S,
            )
            return None


def run(stop: Event) -> None:
    """Run the node until `stop` is set. If either thread fails, so does the process."""
    make_room_for_images()
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    try:
        node, executor = LduNode(), SingleThreadedExecutor()
        executor.add_node(node)
        with ThreadPoolExecutor(1) as pool:
            serving = pool.submit(node.serve, stop)
            try:
                while not serving.done():
                    executor.spin_once(TICK_S)
            finally:
                stop.set()
            serving.result()
    finally:
        rclpy.shutdown()

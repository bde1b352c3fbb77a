from contextlib import closing

import numpy as np
import pytest

from ldu_perception.backends.cuda import CudaPipeline, Gpu, TensorSpec, call


@pytest.mark.gpu
def test_a_captured_graph_carries_each_new_input_through():
    tensors = {name: TensorSpec((3, 500), np.float32, name == "in") for name in ("in", "out")}
    with closing(CudaPipeline(Gpu.find(), tensors)) as pipeline:
        target, source = pipeline.addresses["out"], pipeline.addresses["in"]
        pipeline.record(lambda stream: call("cuMemcpyDtoDAsync", target, source, 6000, stream))
        assert pipeline.captured
        inputs = np.random.default_rng(0).random((4, 3, 500), np.float32)
        outputs = [pipeline({"in": values})["out"] for values in inputs]
    np.testing.assert_array_equal(outputs, inputs)

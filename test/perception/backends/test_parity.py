import numpy as np
import pytest

from ldu_perception import LduError
from ldu_perception.backends.parity import check_parity, probe_frame


@pytest.mark.parametrize(
    ("name", "fault"),
    [
        ("semantic", lambda values: np.roll(values, 5, axis=1)),
        ("depth", lambda values: values * 1.1),
        ("depth", lambda values: np.nan_to_num(values, nan=80)),
        ("confidence", lambda values: values * np.nan),
        ("ood_score", np.zeros_like),
        ("ood_score", lambda values: np.where(values > 0.5, 0, values)),
    ],
)
def test_a_wrong_map_is_named(perceiver, name, fault):
    maps = perceiver.backend.run(*probe_frame(perceiver.model.shapes[0]))
    with pytest.raises(LduError, match=f"It differs on a test frame: {name} at"):
        check_parity(maps, {**maps, name: fault(maps[name])}, what="It differs", fix="")

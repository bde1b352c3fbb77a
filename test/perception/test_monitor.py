import numpy as np
import pytest

from ldu_perception import Level, Monitor, Perception, Region
from ldu_perception.arrays import Size

OBJECT = Region((1, 2, 3, 4), 0.9, 12.0)


def result(regions=(), unfamiliar_share=0.0, contrast=50.0):
    return Perception(Size(8, 8), np.zeros((4, 4)), list(regions), unfamiliar_share, contrast)


@pytest.mark.parametrize(
    ("seen", "levels"),
    [("..x....", "OOOOOOO"), (".xxxx...", "OOWWWWOO"), ("xx.xx", "OWWWW"), ("x..x..x", "OOOOOOO")],
)
def test_a_flicker_raises_nothing_and_a_miss_clears_nothing(seen, levels):
    monitor = Monitor()
    alerts = [monitor.update(result([OBJECT] * (mark == "x"))) for mark in seen]
    assert "".join(alert.level.name[0] for alert in alerts) == levels
    assert all(bool(alert.regions) == (alert.level == Level.WARN) for alert in alerts)


def test_unrelated_pictures_are_judged_alone():
    monitor = Monitor(debounce=False)
    assert monitor.update(result([OBJECT])).message == "Unknown object at 12 m"
    assert monitor.update(result()).level == Level.OK


def test_an_object_with_no_distance_still_warns():
    alert = Monitor(debounce=False).update(result([Region((1, 2, 3, 4), 0.9, None)]))
    assert (alert.level, alert.nearest_distance_m) == (Level.WARN, None)


@pytest.mark.parametrize(
    ("fault", "reason"),
    [({"contrast": 1}, "blinded"), ({"unfamiliar_share": 0.8}, "unfamiliar_view")],
)
def test_an_untrusted_view_is_an_error_at_once(fault, reason):
    alert = Monitor().update(result(**fault))
    assert (alert.level, alert.reason) == (Level.ERROR, reason)

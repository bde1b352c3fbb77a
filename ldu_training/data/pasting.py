"""Pastes objects into a view, in perspective, and updates the view's targets to match."""

import math
from collections.abc import Sequence

import cv2
import numpy as np
from numpy.random import Generator

from ldu_perception.common.arrays import Array, Rgb, Size
from ldu_perception.offline.datasets import Dataset
from ldu_training.data.boxes import TYPICAL_HEIGHT_M
from ldu_training.data.cones import HEIGHTS_M, draw_cone
from ldu_training.data.cutouts import Cutout, dataset_cutouts, folder_cutouts, read_archive
from ldu_training.data.outliers import Outliers
from ldu_training.data.photometric import saturate
from ldu_training.data.points import Points
from ldu_training.data.teacher import UNKNOWN_CHANNEL
from ldu_training.recipes import PasteSpec, expand_path

UNKNOWN_STRIDE = 4  # of the maps of unknown objects
UNKNOWN_SIZES_M = (0.16, 1.5)
MIN_SIDE_PX = 5
MIN_CONTRAST = 8  # grey levels; an invisible object would teach false alarms
MOST_UNKNOWN_PER_VIEW = 6
MOST_FAMILIAR_PER_VIEW = 2
PHOTOGRAPHED_SHARE = 0.68  # of unknown objects, if there are cut-outs; the rest are drawn
SHADOW_SHARE = 0.65
STAIN_SHARE = 0.3
# An object of this many pixels weighs 1 in the outlier loss. Smaller ones weigh more.
UNIT_AREA_PX = 600
# However small a cut-out is, it gets this share of each target's points.
MIN_SHARES = {"labels": 0.01, "depth": 0.0, "teacher": 0.012}
FOOTPRINT = 0.06  # how near to its foot, in `Points` positions, a cut-out's depth is read


class Scene:
    """A view while objects are pasted into it. `rgb` and `targets` change in place."""

    def __init__(self, rgb: Rgb, targets: dict[str, Points], ground: Points | None = None) -> None:
        self.rgb = rgb
        self.targets = targets
        self.ground = ground  # None if it is not known where the ground is
        self._unknown = np.zeros(rgb.shape[:2], np.float32)
        self._weight = np.zeros(rgb.shape[:2], np.float32)

    def unknown_maps(self) -> tuple[Array, Array]:
        """How much of each cell unknown objects cover, and each cell's weight in the loss."""
        size = Size(*(side // UNKNOWN_STRIDE for side in Size.of(self.rgb)))
        cover, weight = (
            cv2.resize(values, size, interpolation=cv2.INTER_AREA)
            for values in (self._unknown, self._weight)
        )
        return cover, weight

    def spot(self, rng: Generator) -> tuple[Array, float]:
        """Picks a `Points` position on the ground, with the pixels that a metre takes there."""
        if self.ground and len(self.ground.values):
            index = rng.integers(len(self.ground.values))
            return self.ground.positions[index], float(self.ground.values[index])
        foot = np.array([rng.uniform(-0.95, 0.95), rng.uniform(-0.1, 0.95)])
        return foot, (foot[1] + 0.25) * len(self.rgb) / 3

    def paste(self, rng: Generator, cutout: Cutout, foot: Array) -> None:
        """Stands the cut-out with the middle of its lower edge at the position `foot`."""
        window, move = self._window(cutout.mask, foot)
        background = self.rgb[window]
        size = Size.of(background)
        mask = cv2.warpAffine(cutout.mask, move, size)
        area = np.count_nonzero(mask > 127)
        if not 0 < area < self._unknown.size * 0.6:
            return
        lit = _relit(rng, cutout, np.array(cv2.mean(background)[:3]), cv2.mean(self.rgb)[1])
        layer = cv2.warpAffine(lit, move, size, borderMode=cv2.BORDER_REPLICATE)
        if max(cv2.mean(cv2.absdiff(layer, background), mask)) < MIN_CONTRAST:
            return
        if rng.random() < SHADOW_SHARE:
            _cast_shadow(rng, cutout.mask, move, background)
        alpha = cv2.GaussianBlur(mask.astype(np.float32) / 255, (3, 3), rng.uniform(0.3, 0.9))
        background[:] = cv2.blendLinear(layer, background, alpha, 1 - alpha)

        covered = np.zeros(self._unknown.shape, bool)
        covered[window] = inside = mask > 127
        is_unknown = cutout.allowed is None
        self._unknown[window][inside] = is_unknown
        self._weight[window][inside] = is_unknown * min((UNIT_AREA_PX / area) ** 0.7, 8)
        self._retarget(rng, cutout, covered, foot)

    def stain(self, rng: Generator, mask: Array, foot: Array) -> None:
        """Darkens or lightens a flat patch of ground, like a repair or a puddle."""
        window, move = self._window(mask, foot)
        background = self.rgb[window]
        patch = cv2.blur(cv2.warpAffine(mask, move, Size.of(background)), (2, 2))
        gain = 1 + rng.uniform(-0.5, 0.45) / 255 * patch[..., None].astype(np.float32)
        background[:] = np.minimum(background * gain, 255)

    def _window(self, mask: Array, foot: Array) -> tuple[tuple[slice, slice], Array]:
        """The part of the view that an object and its shadow reach, and the move into that part."""
        width, height = Size.of(mask)
        view = np.array(Size.of(self.rgb))
        corner = ((foot + 1) / 2 * view - (width / 2, height)).round().astype(int)
        left, top = np.maximum(corner - (height + 4, 4), 0)
        right, bottom = corner + np.array([width + height, height + height // 4]) + 4
        return np.s_[top:bottom, left:right], np.column_stack([np.eye(2), corner - (left, top)])

    def _retarget(self, rng: Generator, cutout: Cutout, covered: Array, foot: Array) -> None:
        size = np.array(Size.of(covered), np.float32)
        cells = np.flatnonzero(covered)
        for name, target in self.targets.items():
            positions, values = target
            columns, rows = np.minimum((positions + 1) * (size / 2), size - 1).astype(int).T
            visible = np.flatnonzero(~covered[rows, columns])
            parts = [Points(positions[visible], values[visible])]
            value = _target_value(name, cutout, target, foot)
            if value is not None:
                count = max(len(values) - len(visible), int(MIN_SHARES[name] * len(values)))
                spots = Points.of(covered, rng.choice(cells, count)).positions
                parts.append(Points(spots, np.broadcast_to(value, (count, *values.shape[1:]))))
            self.targets[name] = Points.join(parts)


class Paster:
    """Chooses the objects for each view, with their places and sizes."""

    def __init__(
        self, spec: PasteSpec, datasets: Sequence[Dataset], classes: Sequence[str]
    ) -> None:
        self._unknown_share = spec.unknown_share
        self._large_share = spec.large_share
        self._cone_share = spec.cone_share
        photos = read_archive(expand_path(spec.archive), spec.folders) if spec.archive else []
        self._outliers = Outliers(photos)
        pools = list(dataset_cutouts(datasets, spec.familiar, classes).items())
        if spec.cutouts:
            pools += folder_cutouts(expand_path(spec.cutouts), spec.cutout_classes, classes).items()
        self._familiar = [(name, pool) for name, pool in pools if name in classes]
        self._unknown = [(name, pool) for name, pool in pools if name not in classes]

    def __call__(self, rng: Generator, scene: Scene) -> None:
        if scene.ground and not len(scene.ground.values) and rng.random() < 0.85:
            return  # the view shows no ground
        if rng.random() < STAIN_SHARE:
            foot, px_per_m = scene.spot(rng)
            width = px_per_m * rng.uniform(0.4, 2.5)
            size = Size(int(width) + 4, int(width * rng.uniform(0.06, 0.3)) + 2)
            scene.stain(rng, cv2.resize(self._outliers.draw(rng, scene.rgb, 0).mask, size), foot)
        objects = []
        if self._familiar:
            count = rng.integers(MOST_FAMILIAR_PER_VIEW + 1)
            objects += [self._familiar_object(rng, scene) for _ in range(count)]
        if rng.random() < self._unknown_share:
            count = rng.integers(1, MOST_UNKNOWN_PER_VIEW + 1)
            objects += [self._unknown_object(rng, scene) for _ in range(count)]
        for cutout, foot in sorted(objects, key=lambda placed: placed[1][1]):
            scene.paste(rng, cutout, foot)

    def _familiar_object(self, rng: Generator, scene: Scene) -> tuple[Cutout, Array]:
        name, cutout = _choose(rng, self._familiar)
        foot, px_per_m = scene.spot(rng)
        zoom = rng.uniform(0.4, 1.3)
        if name in TYPICAL_HEIGHT_M:
            height = max(TYPICAL_HEIGHT_M[name] * px_per_m * rng.uniform(0.8, 1.25), 16)
            zoom = min(height / len(cutout.mask), 2.0)
        else:
            foot = foot - (0, rng.random() * (foot[1] + 0.9))  # a sign or a light hangs higher
        return _transformed(rng, cutout, zoom, angle_deg=0), foot

    def _unknown_object(self, rng: Generator, scene: Scene) -> tuple[Cutout, Array]:
        foot, px_per_m = scene.spot(rng)
        if self._cone_share and rng.random() < self._cone_share:
            return _cone(rng, px_per_m), foot
        side = px_per_m * _log_uniform(rng, *UNKNOWN_SIZES_M)
        height = len(scene.rgb)
        if rng.random() < self._large_share:
            side = _log_uniform(rng, 0.08, 0.9) * height
            foot = np.array([foot[0], max(foot[1], min(1.4 * side / height - 0.6, 0.98))])
        side = min(max(side, MIN_SIDE_PX * rng.uniform(1, 1.8)), height)
        if self._unknown and rng.random() < PHOTOGRAPHED_SHARE:
            _, cutout = _choose(rng, self._unknown)
        else:
            cutout = Cutout(*self._outliers.draw(rng, scene.rgb, side))
        zoom = min(side / math.sqrt(cutout.mask.size), 1.6 * side / max(cutout.mask.shape))
        angle_deg = rng.uniform(-180, 180) if rng.random() < 0.2 else 0
        return _partly_hidden(rng, _transformed(rng, cutout, zoom, angle_deg)), foot


def _choose(rng: Generator, pools: Sequence[tuple[str, list[Cutout]]]) -> tuple[str, Cutout]:
    """Picks a cut-out. A kind with many is picked more often, but not in proportion."""
    odds = np.sqrt([len(pool) for _, pool in pools])
    name, pool = pools[rng.choice(len(pools), p=odds / odds.sum())]
    return name, pool[rng.integers(len(pool))]


def _cone(rng: Generator, px_per_m: float) -> Cutout:
    cone = Cutout(*draw_cone(rng))
    height = max(px_per_m * rng.uniform(*HEIGHTS_M), 3 * MIN_SIDE_PX)
    angle_deg = rng.uniform(-110, 110) if rng.random() < 0.08 else 0
    return _transformed(rng, cone, height / len(cone.mask), angle_deg)


def _log_uniform(rng: Generator, low: float, high: float) -> float:
    return math.exp(rng.uniform(math.log(low), math.log(high)))


def _transformed(rng: Generator, cutout: Cutout, zoom: float, angle_deg: float) -> Cutout:
    """Scales, perhaps mirrors, and turns a cut-out."""
    rgba = np.dstack([cutout.rgb, cutout.mask])[:, :: rng.choice([-1, 1])]
    size = Size(*(max(round(side * zoom), 2) for side in Size.of(cutout.mask)))
    rgba = cv2.resize(rgba, size, interpolation=cv2.INTER_AREA if zoom < 1 else cv2.INTER_LINEAR)
    if angle_deg:
        reach = math.ceil(math.hypot(*size))
        turn = cv2.getRotationMatrix2D((size.width / 2, size.height / 2), angle_deg, 1)
        turn[:, 2] += (reach - np.array(size)) / 2
        rgb = cv2.warpAffine(rgba[..., :3], turn, (reach, reach), borderMode=cv2.BORDER_REPLICATE)
        mask = cv2.warpAffine(rgba[..., 3], turn, (reach, reach))
        x, y, width, height = cv2.boundingRect(mask)
        if width:
            rgba = np.dstack([rgb, mask])[y : y + height, x : x + width]
    return cutout._replace(rgb=rgba[..., :3].copy(), mask=rgba[..., 3].copy())


def _partly_hidden(rng: Generator, cutout: Cutout) -> Cutout:
    """Sometimes removes an upright strip, as if a post or a parked car stood in front."""
    width = cutout.mask.shape[1]
    if width > 4 * MIN_SIDE_PX and rng.random() < 0.12:
        left = rng.integers(width)
        cutout.mask[:, left : left + int(width * rng.uniform(0.1, 0.4))] = 0
    return cutout


def _relit(rng: Generator, cutout: Cutout, surroundings: Array, exposure: float) -> Rgb:
    """Gives a cut-out the scene's light. Some become dull, dark or blurred."""
    brightness = (exposure + surroundings.mean() + 2) / 2
    gain = (brightness / max(cutout.exposure, 10)) ** rng.uniform(0.5, 1) * rng.uniform(0.7, 1.3)
    if rng.random() < 0.12:
        gain *= rng.uniform(0.25, 0.6)
    cast = ((surroundings + 10) / (surroundings.mean() + 10)) ** rng.uniform(0.3, 1)
    veil = rng.uniform(0, 0.45) if rng.random() < 0.4 else 0.04
    lighting = np.column_stack([np.diag((1 - veil) * gain * cast), veil * surroundings])
    rgb = cv2.transform(saturate(cutout.rgb, rng.uniform(0.25, 1.25)), lighting)
    return cv2.GaussianBlur(rgb, (5, 5), rng.uniform(0.2, 1))


def _cast_shadow(rng: Generator, mask: Array, move: Array, rgb: Rgb) -> None:
    height = len(mask)
    lean = rng.uniform(-1, 1)
    length = rng.uniform(-0.1, 0.3)
    flatten = np.array([[1, lean, -lean * height], [0, length, (0.98 - length) * height]])
    flatten[:, 2] += move[:, 2]
    softness = 1 + int(rng.uniform(0.5, 2 + height / 15))
    shadow = cv2.blur(cv2.warpAffine(mask, flatten, Size.of(rgb)), (softness, softness))
    light = (255 - np.float32(rng.uniform(0.3, 0.7)) * shadow).astype(np.uint8)
    rgb[:] = cv2.multiply(rgb, cv2.cvtColor(light, cv2.COLOR_GRAY2RGB), scale=1 / 255)


def _target_value(name: str, cutout: Cutout, target: Points, foot: Array) -> Array | None:
    """What a target is on the cut-out, or None if it is not known there."""
    if name == "labels":
        return cutout.allowed
    if cutout.allowed is not None:
        return None  # a car of the wrong size for its place would teach wrong depth
    if name == "teacher":
        return np.asarray(np.eye(target.values.shape[1], dtype=np.float16)[UNKNOWN_CHANNEL])
    underfoot = target.values[(abs(target.positions - foot) < FOOTPRINT).all(1)]
    return np.asarray(np.median(underfoot)) if len(underfoot) else None

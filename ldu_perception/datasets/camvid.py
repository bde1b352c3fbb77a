"""CamVid in the 11-class layout of the SegNet tutorial."""

import numpy as np

from ldu_perception.classes import CAMVID_GROUPS, IGNORED
from ldu_perception.datasets.base import FolderDataset, Sample, read_labels
from ldu_perception.io.images import read_rgb

LABEL_OF_ID = np.array([*range(len(CAMVID_GROUPS)), IGNORED])


class CamVid(FolderDataset):
    folders = ("{split}", "{split}annot")
    default_split = "test"
    groups = CAMVID_GROUPS
    terms = "CamVid (Brostow, Fauqueur and Cipolla), SegNet's 11 classes: CC BY-NC 4.0"

    def __getitem__(self, index: int) -> Sample:
        picture, mask = self.files[index]
        rgb = read_rgb(picture)
        return Sample(rgb, labels=read_labels(mask, rgb, LABEL_OF_ID))

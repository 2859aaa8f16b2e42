"""Samples as ultralytics' batches: shrunk once, kept in memory, and mirrored by the rules."""

# mypy: allow-untyped-calls

import random
from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np
import torch
from ultralytics.data.augment import Compose, Format, LetterBox, Mosaic, RandomHSV
from ultralytics.data.augment import RandomPerspective as RandomWarp
from ultralytics.data.dataset import YOLODataset
from ultralytics.utils.instance import Instances

from gesturedata.errors import GestureDataError
from gesturedata.media.images import Pixels
from gesturedata.parallel import parallel_map
from gesturedata.progress import track
from gesturedata.records import ClassList, Sample
from gesturetrain.settings import Settings

Item = dict[str, Any]
NEVER = -1


def shrunk_size(sample: Sample, imgsz: int) -> tuple[int, int]:
    """Width and height, with the longer one at `imgsz`."""
    ratio = imgsz / max(sample.width, sample.height)
    return max(round(sample.width * ratio), 1), max(round(sample.height * ratio), 1)


class Pictures(torch.utils.data.Dataset[Item]):
    """Labelled images with their longer side at `imgsz`; as many as fit `memory` stay decoded."""

    collate_fn = staticmethod(YOLODataset.collate_fn)

    def __init__(self, samples: Sequence[Sample], classes: ClassList, imgsz: int, memory: int):
        self.samples, self.imgsz = samples, imgsz
        self.class_ids = {name: index for index, name in enumerate(classes.names)}
        self.format = Format(bbox_format="xywh", normalize=True, batch_idx=True)
        sizes = np.cumsum([3 * np.prod(shrunk_size(sample, imgsz)) for sample in samples])
        kept = range(int(np.searchsorted(sizes, memory)))
        self.decoded = list(track(parallel_map(self._decode, kept), "Reading images", len(kept)))

    def __len__(self) -> int:
        return len(self.samples)

    def _decode(self, index: int) -> Pixels:
        sample = self.samples[index]
        # An export's pictures are upright JPEG or PNG, which OpenCV decodes fastest.
        content = np.fromfile(sample.path, np.uint8)
        image = cv2.imdecode(content, cv2.IMREAD_COLOR) if content.size else None
        if image is None:
            raise GestureDataError(f"{sample.path} is damaged; replace or reject that image")
        return cv2.resize(image, shrunk_size(sample, self.imgsz)).astype(np.uint8, copy=False)

    def get_image_and_label(self, index: int) -> Item:
        sample = self.samples[index]
        image = self.decoded[index] if index < len(self.decoded) else self._decode(index)
        boxes = sample.boxes or ()
        corners = np.array([box.xyxy for box in boxes], np.float32).reshape(-1, 4)
        no_outlines = np.zeros((0, 1, 2), np.float32)
        return {
            "im_file": sample.path,
            "img": image,
            "ori_shape": image.shape[:2],
            "resized_shape": image.shape[:2],
            "cls": np.array([self.class_ids[b.label] for b in boxes], np.float32).reshape(-1, 1),
            "instances": Instances(corners, no_outlines, bbox_format="xyxy", normalized=True),
        }


class TrainingPictures(Pictures):
    cache = "ram"  # tells `Mosaic` that it may draw on every image

    def __init__(
        self, samples: Sequence[Sample], classes: ClassList, settings: Settings, memory: int
    ) -> None:
        super().__init__(samples, classes, settings.imgsz, memory)
        self.mirror_chance = settings.mirror
        partners = map(classes.mirrored, classes.names)
        self.partner_ids = np.array([self.class_ids[p] if p else NEVER for p in partners])
        self.mosaic = Mosaic(self, settings.imgsz, settings.mosaic)
        # Shared, so that the loader's worker processes see it change.
        self.mosaic_is_on = torch.ones((), dtype=torch.bool).share_memory_()
        size = (settings.imgsz, settings.imgsz)
        warp = RandomWarp(translate=settings.translate, scale=settings.scale, size=size)
        self.finish = Compose([warp, RandomHSV(*settings.hsv), self.format])

    def get_image_and_label(self, index: int) -> Item:
        """Mirrored here, before any mosaic, so that each picture follows its own classes' rules."""
        item = super().get_image_and_label(index)
        partners = self.partner_ids[item["cls"].astype(int)]
        if random.random() < self.mirror_chance and NEVER not in partners:
            item["img"] = cv2.flip(item["img"], 1)
            item["cls"] = partners.astype(np.float32)
            item["instances"].fliplr(1)
        return item

    def __getitem__(self, index: int) -> Item:
        item = self.get_image_and_label(index)
        item = self.finish(self.mosaic(item) if self.mosaic_is_on else item)
        return {key: item[key] for key in ("img", "cls", "bboxes", "batch_idx")}


class ValidationPictures(Pictures):
    """Padded to the smallest shape that holds every one of them."""

    def __init__(self, samples: Sequence[Sample], classes: ClassList, imgsz: int, memory: int):
        super().__init__(samples, classes, imgsz, memory)
        largest = np.max([shrunk_size(sample, imgsz) for sample in samples], 0)
        width, height = (-(-largest // 32) * 32).tolist()
        self.finish = Compose([LetterBox((height, width), scaleup=False), self.format])

    def __getitem__(self, index: int) -> Item:
        item: Item = self.finish({**self.get_image_and_label(index), "ratio_pad": (1.0, 1.0)})
        return item

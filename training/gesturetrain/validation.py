"""Scoring an epoch on the validation images."""

import math
from typing import Any

import numpy as np
from torch import Tensor
from ultralytics.models.yolo.detect import DetectionValidator
from ultralytics.utils.metrics import smooth
from ultralytics.utils.nms import non_max_suppression

from gesturetrain.runs import Validation


class Validator(DetectionValidator):
    def postprocess(self, preds: Any) -> list[dict[str, Tensor]]:
        # Stock NMS gives up on the rest of a batch when the machine is slow, and weighs 30,000
        # boxes of a model that has learned nothing yet.
        found = non_max_suppression(
            preds,
            self.args.conf,
            self.args.iou,
            multi_label=True,
            max_nms=1000,
            max_time_img=math.inf,
        )
        return [{"bboxes": x[:, :4], "conf": x[:, 4], "cls": x[:, 5]} for x in found]

    def scores(self, epoch: int) -> Validation:
        """Of the last call."""
        box = self.metrics.box
        f1 = smooth(np.mean(box.f1_curve, 0), 0.1)
        # Where many thresholds tie, the middle one is the safest on new images.
        ties = np.flatnonzero(f1 >= f1.max() - 1e-6)
        best_f1 = ties[len(ties) // 2]
        names = [self.metrics.names[index] for index in box.ap_class_index]
        return Validation(
            epoch=epoch,
            map50=float(box.map50),
            map50_95=float(box.map),
            precision=float(box.mp),
            recall=float(box.mr),
            threshold=max(float(box.px[best_f1]), self.args.conf),
            map50_by_class=dict(zip(names, map(float, box.ap50), strict=True)),
        )

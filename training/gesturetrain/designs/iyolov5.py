"""IYOLOv5 and CBAM-YOLOv5, and the steps that lead to them."""

from gesturetrain.designs.layers import Design, Layer
from gesturetrain.designs.yolov5 import NECK_OUTPUTS, yolov5_layers


def _variant(summary: str, layers: list[Layer], head_reads: tuple[int, int, int]) -> Design:
    return Design(
        summary=summary,
        baseline="yolov5s",
        loss="scale-aware-giou",
        layers=tuple(layers),
        head_reads=head_reads,
    )


_DENSE = yolov5_layers("ghost", "dense_ghost")
_GATES = [Layer("cbam", source=output) for output in NECK_OUTPUTS]

VARIANTS = {
    "ghost": _variant("Dense Ghost backbone, no neck", _DENSE[:10], (4, 6, 9)),
    "ghost-fpn": _variant("Dense Ghost backbone + FPN", _DENSE[:18], (17, 13, 9)),
    "iyolov5": _variant("IYOLOv5: dense Ghost stages, FPN and PAN", _DENSE, NECK_OUTPUTS),
    "cbam": _variant("CBAM-YOLOv5: IYOLOv5 + CBAM", _DENSE + _GATES, (24, 25, 26)),
    "ghost-c3": _variant(
        "Control: IYOLOv5 without dense links", yolov5_layers("ghost", "c3ghost"), NECK_OUTPUTS
    ),
}

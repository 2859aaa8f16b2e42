"""YOLOv5-ACBoT and its ablation: ASFF (af), CARAFE (ca) and C3BoT with its skip (bot)."""

from gesturetrain.designs.layers import Design, Layer, concat
from gesturetrain.designs.yolov5 import NECK_OUTPUTS, yolov5_layers


def _variant(summary: str, *, af: bool = False, ca: bool = False, bot: bool = False) -> Design:
    layers = yolov5_layers()
    if ca:
        layers[11] = layers[15] = Layer("carafe")
    if bot:
        layers[8] = Layer("c3bot", 512)
        layers[19] = concat(14, 6)
    if af:
        layers += [Layer("asff", 128 << level, (level,), NECK_OUTPUTS) for level in range(3)]
    return Design(
        summary=summary,
        baseline="yolov5s",
        loss="ciou",
        layers=tuple(layers),
        head_reads=(24, 25, 26) if af else NECK_OUTPUTS,
    )


VARIANTS = {
    "yolov5s": _variant("Baseline: YOLOv5s with its anchor head"),
    "yolov5s-af": _variant("YOLOv5s + ASFF", af=True),
    "yolov5s-ca": _variant("YOLOv5s + CARAFE", ca=True),
    "yolov5s-bot": _variant("YOLOv5s + C3BoT", bot=True),
    "yolov5s-ca-bot": _variant("YOLOv5s + CARAFE + C3BoT", ca=True, bot=True),
    "yolov5s-ca-af": _variant("YOLOv5s + CARAFE + ASFF", ca=True, af=True),
    "yolov5s-bot-af": _variant("YOLOv5s + C3BoT + ASFF", bot=True, af=True),
    "acbot": _variant("YOLOv5-ACBoT: ASFF, CARAFE and C3BoT", af=True, ca=True, bot=True),
}

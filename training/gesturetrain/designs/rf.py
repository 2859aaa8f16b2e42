"""YOLOv8n-RF, its variants A and B, and YOLOv8n."""

from gesturetrain.designs.layers import Design, Layer, concat


def _down(width: int, source: int = -1) -> Layer:
    return Layer("conv", width, (3, 2), source)


def _backbone(stage: str, pool: str) -> list[Layer]:
    layers = [_down(16)]  # 0
    for width, depth in (32, 1), (64, 2), (128, 2), (256, 1):  # 1 to 8
        layers += [_down(width), Layer(stage, width, (depth, True))]
    return [*layers, Layer(pool, 256)]  # 9


def _pan(stage: str) -> list[Layer]:
    def node(resample: Layer, other: int, width: int) -> list[Layer]:
        return [resample, concat(other), Layer(stage, width, (1, False))]

    return [
        *node(Layer("upsample"), 6, 128),  # 10 to 12
        *node(Layer("upsample"), 4, 64),  # 13 to 15
        *node(_down(64), 12, 128),  # 16 to 18
        *node(_down(128), 9, 256),  # 19 to 21
    ]


def _bifpn(stage: str) -> list[Layer]:
    def node(resample: Layer, *others: int) -> list[Layer]:
        return [resample, Layer("fusion", source=(-1, *others)), Layer(stage, 64, (1, False))]

    return [
        *(Layer("conv", 64, (1, 1), source) for source in (4, 6, 9)),  # 10 to 12
        *node(Layer("upsample"), 11),  # 13 to 15
        *node(Layer("upsample"), 10),  # 16 to 18
        *node(_down(64, source=2), 10, 18),  # 19 to 21
        *node(_down(64), 11, 15),  # 22 to 24
        *node(_down(64), 12),  # 25 to 27
    ]


def _variant(summary: str, stage: str, pool: str, *, bifpn: bool = False) -> Design:
    return Design(
        summary=summary,
        baseline="yolov8n",
        loss="task-aligned",
        layers=(*_backbone(stage, pool), *(_bifpn if bifpn else _pan)(stage)),
        head_reads=(21, 24, 27) if bifpn else (15, 18, 21),
    )


VARIANTS = {
    "yolov8n": _variant("Baseline: YOLOv8n", "c2f", "sppf"),
    "rf-a": _variant("YOLOv8n + CRVB-DSConvEMA", "crvb", "sppf"),
    "rf-b": _variant("rf-a + SPPF-DSConvEMA", "crvb", "snake_sppf"),
    "rf": _variant("YOLOv8n-RF: rf-b + BiFPN", "crvb", "snake_sppf", bifpn=True),
}

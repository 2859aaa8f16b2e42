"""YOLOv5s's layers, which the first two designs change."""

from gesturetrain.designs.layers import Layer, concat

NECK_OUTPUTS = (17, 20, 23)


def yolov5_layers(conv: str = "conv", stage: str = "c3") -> list[Layer]:
    def down(width: int) -> Layer:
        return Layer(conv, width, (3, 2))

    def backbone(width: int, depth: int) -> list[Layer]:
        return [down(width), Layer(stage, width, (depth, True))]

    def neck(width: int, other: int) -> list[Layer]:
        return [concat(other), Layer(stage, width, (1, False))]

    return [
        Layer("conv", 32, (6, 2, 2)),  # 0
        *backbone(64, 1),  # 1, 2
        *backbone(128, 2),  # 3, 4
        *backbone(256, 3),  # 5, 6
        *backbone(512, 1),  # 7, 8
        Layer("sppf", 512),  # 9
        Layer(conv, 256, (1, 1)),  # 10
        Layer("upsample"),  # 11
        *neck(256, 6),  # 12, 13
        Layer(conv, 128, (1, 1)),  # 14
        Layer("upsample"),  # 15
        *neck(128, 4),  # 16, 17
        down(128),  # 18
        *neck(256, 14),  # 19, 20
        down(256),  # 21
        *neck(512, 10),  # 22, 23
    ]

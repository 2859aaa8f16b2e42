"""What a run is asked for, and the full settings that follow from it. Imports no torch."""

import math
import re
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct
from msgspec.structs import replace

from gesturedata.errors import UsageError

Share = Annotated[float, Meta(ge=0, le=1)]
Amount = Annotated[float, Meta(ge=0, le=1e6)]
LevelWeights = tuple[Amount, Amount, Amount]


class Settings(Struct, frozen=True, kw_only=True):
    """Everything that shapes training. docs/training.md explains each field."""

    epochs: Annotated[int, Meta(ge=1)] | None = None
    """None: until the time is up."""
    seconds: Annotated[float, Meta(gt=0, le=1e9)] | None = None
    imgsz: Annotated[int, Meta(ge=64, le=4096, multiple_of=32)] = 640
    batch: Annotated[int, Meta(ge=1)] = 16
    accumulate_to: Annotated[int, Meta(ge=1)] = 1
    precision: Literal["auto", "float32", "bfloat16", "float16"] = "auto"

    optimizer: Literal["muon", "adamw", "sgd"] = "muon"
    lr: Annotated[float, Meta(gt=0, le=10)] = 0.006
    final_lr_share: Share = 0.01
    momentum: Annotated[float, Meta(gt=0, lt=1)] = 0.9
    weight_decay: Share = 0.05
    warmup_epochs: Amount | None = None
    """None: a few steps, however long an epoch is."""

    mosaic: Share = 0.5
    mosaic_until: Share = 0.8
    scale: Annotated[float, Meta(ge=0, lt=1)] = 0.3
    translate: Share = 0.1
    hsv: tuple[Share, Share, Share] = (0.015, 0.7, 0.4)
    mirror: Share = 0.5

    box_gain: Amount = 0.05
    objectness_gain: Amount = 1.0
    class_gain: Amount = 0.5
    objectness_weights: LevelWeights = (4.0, 1.0, 0.4)
    positive_weights: LevelWeights = (1.5, 1.0, 0.5)

    crop: Annotated[int, Meta(ge=64, le=512, multiple_of=32)] = 96
    unknown_shapes: Share = 0.45


QUICK = "quick"
_FOR_QUICK = (
    "epochs seconds batch optimizer lr final_lr_share momentum weight_decay mirror crop"
    " unknown_shapes"
)
NOT_FOR_QUICK = frozenset(Settings.__struct_fields__) - set(_FOR_QUICK.split())

_PAPER: dict[str, Any] = {
    "imgsz": 640,
    "batch": 32,
    "accumulate_to": 64,
    "optimizer": "sgd",
    "lr": 0.01,
    "momentum": 0.937,
    "weight_decay": 0.0005,
    "warmup_epochs": 3,
    "mosaic": 1.0,
    "mosaic_until": 1.0,
    "scale": 0.5,
    "objectness_gain": 1.0,
    "class_gain": 0.5,
}
RECIPES: dict[str, dict[str, Any]] = {
    "default": {},
    "acbot-paper": {**_PAPER, "epochs": 1200},
    "cbam-paper": {**_PAPER, "epochs": 350},
    "rf-paper": {**_PAPER, "epochs": 100, "momentum": 0.9, "mosaic_until": 0.9},
}


class Request(Struct, frozen=True, kw_only=True):
    """What the user asked for. Equal requests on one dataset version are the same run."""

    model: str
    recipe: str = "default"
    changes: dict[str, Any] = {}
    """Fields of `Settings` that replace the recipe's."""
    weights: str | None = None
    """A file, a run, `none`, or None for the baseline's COCO weights."""
    withhold: tuple[str, ...] = ()
    seed: Annotated[int, Meta(ge=0, lt=2**31)] = 0


def checked_changes(changes: dict[str, Any]) -> dict[str, Any]:
    """The changes as they are stored. Text such as `0.1` or `4,1,0.4` is read as numbers."""
    if unknown := changes.keys() - Settings.__struct_fields__:
        known = ", ".join(Settings.__struct_fields__)
        raise UsageError(f"there is no setting {min(unknown)!r}; choose from {known}")
    values = {
        name: value.split(",") if isinstance(value, str) and "," in value else value
        for name, value in changes.items()
    }
    try:
        settings = msgspec.convert(values, Settings, strict=False)
    except msgspec.ValidationError as error:
        cause, _, place = str(error).partition(" - at `$.")
        name = re.split(r"\W", place)[0]
        raise UsageError(f"{name} cannot be {changes[name]!r}: {cause.lower()}") from error
    stored = msgspec.json.decode(msgspec.json.encode(settings))
    return {name: stored[name] for name in changes}


def for_carried_weights(settings: Settings, request: Request, carried_share: float) -> Settings:
    """Lower the default rate, down to a sixth for a whole model, or it would erase the weights."""
    if "lr" in RECIPES[request.recipe] | request.changes:
        return settings
    return replace(settings, lr=round(settings.lr / 6**carried_share, 5))


def seconds_of(time: str | float) -> float:
    """`90s`, `10m` or `1.5h`; a bare number is minutes."""
    found = re.fullmatch(r"(\d*\.?\d+) *(s|m|min|h|)", str(time).strip().lower())
    if not found or not float(found[1]):
        raise UsageError(f"the time must look like 90s, 10m or 1.5h, not {time!r}")
    return float(found[1]) * {"s": 1, "h": 3600}.get(found[2], 60)


def settings_for(request: Request, train_images: int, *, on_cpu: bool) -> Settings:
    """The recipe with the request's changes, and a size and length that suit data and device."""
    images_to_show = 13_000 if on_cpu else 200_000
    values = {
        "imgsz": 320 if on_cpu else 640,
        "epochs": min(max(math.ceil(images_to_show / train_images), 3), 300),
        **RECIPES[request.recipe],
    }
    return _changed(values, request)


def quick_settings_for(request: Request, train_images: int, classes: int) -> Settings:
    """More classes take longer to tell apart. The papers' recipes are not for this design."""
    crops_to_show = min(max(3000 * classes, 20_000), 80_000)
    epochs = min(max(math.ceil(crops_to_show / train_images), 3), 200)
    return _changed({"epochs": epochs, "batch": 32, "lr": 0.005}, request)


def _changed(values: dict[str, Any], request: Request) -> Settings:
    until_time_is_up = {"epochs": None} if "seconds" in request.changes else {}
    return msgspec.convert(values | until_time_is_up | request.changes, Settings)

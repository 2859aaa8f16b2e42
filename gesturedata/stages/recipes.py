"""What the user asks of `augment`, and the changes drawn from it for each copy."""

from collections.abc import Sequence
from random import Random

from msgspec import Struct

from gesturedata.errors import UsageError
from gesturedata.records import Box, ClassList
from gesturedata.workspace import Row

# A drawn change is at least this share of its limit, so that it shows.
_LEAST_CHANGE = 0.25
_DRAWS_PER_COPY = 30


class AugmentSettings(Struct, frozen=True, kw_only=True):
    """Stored in the catalog. A field added later needs a default that changes nothing."""

    copies: int
    flip: bool
    vertical_flip: bool
    brightness: float
    contrast: float
    noise: float
    rotation: float
    seed: int

    def __post_init__(self) -> None:
        for name, least, most, unit in (
            ("copies", 1, 100, "for each image"),
            ("brightness", 0, 0.9, "as a share of the image's own"),
            ("contrast", 0, 0.9, "as a share of the image's own"),
            ("noise", 1 if self.noise else 0, 100, "grey levels, or 0"),
            ("rotation", 0, 45, "degrees"),
        ):
            if not least <= (value := getattr(self, name)) <= most:
                raise UsageError(f"--{name} takes {least} to {most} ({unit}), not {value}")
        amounts = (self.brightness, self.contrast, self.noise, self.rotation)
        if not (self.flip or self.vertical_flip or any(amounts)):
            raise UsageError("every change is switched off; --undo removes the copies")


class Recipe(Struct, frozen=True, gc=False):
    """The exact changes that make one copy. The defaults change nothing."""

    flip: bool = False
    vertical_flip: bool = False
    brightness: float = 0
    contrast: float = 0
    """Both as the share that is added: -0.1 takes a tenth away."""
    rotation: float = 0
    """In degrees, anticlockwise."""
    noise: float = 0
    noise_seed: int = 0

    def __str__(self) -> str:
        parts = (
            self.flip and "mirrored",
            self.vertical_flip and "upside down",
            self.rotation and f"{self.rotation:+.0f} deg",
            self.brightness and f"light {self.brightness:+.0%}",
            self.contrast and f"contrast {self.contrast:+.0%}",
            self.noise and "noise",
        )
        return ", ".join(part for part in parts if part)


class Order(Struct, frozen=True):
    """The copies to make of one image: each one's recipe, by its id."""

    original: Row
    recipes: dict[str, Recipe]


def recipes_for(
    image_id: str, boxes: Sequence[Box], settings: AugmentSettings, classes: ClassList
) -> list[Recipe]:
    """Different recipes for the copies of one image; fewer than asked if only flips are on.

    Asking for more copies leaves the earlier recipes as they were.
    """
    mirrored = [classes.mirrored(box.label) for box in boxes]
    allowed = {
        "flip": settings.flip and None not in mirrored,
        # Upside down, `point_left` still points left but `left_hand` is a right hand: do neither.
        "vertical_flip": settings.vertical_flip and mirrored == [box.label for box in boxes],
        "light": settings.brightness or settings.contrast,
        "rotation": settings.rotation,
        "noise": settings.noise,
    }
    changes = [change for change, on in allowed.items() if on]
    random = Random(f"{settings.seed} {image_id}")
    recipes: dict[Recipe, None] = {}
    for _ in range(_DRAWS_PER_COPY * settings.copies if changes else 0):
        recipes[_draw(changes, settings, random)] = None
        if len(recipes) == settings.copies:
            break
    return list(recipes)


def _draw(changes: Sequence[str], settings: AugmentSettings, random: Random) -> Recipe:
    """Any mix of the changes but none, all equally likely."""

    def amount(change: str, limit: float) -> float:
        if change not in chosen or not limit:
            return 0
        return limit * random.uniform(_LEAST_CHANGE, 1) * (1 if random.random() < 0.5 else -1)

    mix = random.randrange(1, 1 << len(changes))
    chosen = {change for bit, change in enumerate(changes) if mix >> bit & 1}
    return Recipe(
        flip="flip" in chosen,
        vertical_flip="vertical_flip" in chosen,
        brightness=amount("light", settings.brightness),
        contrast=amount("light", settings.contrast),
        rotation=amount("rotation", settings.rotation),
        noise=settings.noise if "noise" in chosen else 0,
        noise_seed=random.getrandbits(63) if "noise" in chosen else 0,
    )

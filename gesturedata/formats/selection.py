"""One spelling for each class, and the images that the options ask for."""

from collections import Counter
from collections.abc import Iterable

from msgspec.structs import replace

from gesturedata.formats.options import ReadOptions
from gesturedata.records import NO_GESTURE, Box, Split, class_key


class Selection:
    def __init__(self, options: ReadOptions, notes: Counter[str]) -> None:
        self._options, self._notes = options, notes
        self._wanted = {class_key(name) for name in options.classes}
        self._taken: Counter[tuple[Split | None, str]] = Counter()
        self._declared: dict[str, str] = {}
        self._found: dict[str, str] = {}
        self._met: set[str] = set()
        self.limits = bool(options.classes or options.per_class)

    @property
    def classes(self) -> tuple[str, ...]:
        declared = [
            name for key, name in self._declared.items() if key in self._found or self._keeps(key)
        ]
        others = sorted(self._found.keys() - self._declared.keys(), key=_numbers_by_value)
        return (*declared, *(self._found[key] for key in others))

    def declare(self, names: Iterable[str]) -> None:
        for name in filter(None, names):
            self._declared.setdefault(class_key(name), self._found.get(class_key(name), name))

    def unknown_classes(self) -> str | None:
        """A message if the filter names classes that the source lacks."""
        known = self._met | self._declared.keys()
        unknown = [name for name in self._options.classes if class_key(name) not in known]
        listed = ", ".join(sorted(known)[:50])
        return f"has no image of {', '.join(unknown)}; its classes: {listed}" if unknown else None

    def admits(self, labels: Iterable[str], split: Split | None) -> bool:
        """Whether to take an image. Dropping only its other boxes would leave hands unboxed."""
        keys = set(map(class_key, labels))
        self._met |= keys
        if len(keys) > 1:
            keys.discard(NO_GESTURE)
        if self._wanted and not keys <= self._wanted:
            mixed = "that also show" if keys & self._wanted else "of"
            self._notes[f"images {mixed} other classes left out"] += 1
            return False
        if cap := self._options.per_class:
            if any(self._taken[split, key] >= cap for key in keys):
                self._notes["images past the cap per class left out"] += 1
                return False
            self._taken.update((split, key) for key in keys)
        return True

    def spelled(self, boxes: tuple[Box, ...]) -> tuple[Box, ...]:
        """The boxes to keep, under the first spelling of their classes."""
        kept = []
        for box in boxes:
            key = class_key(box.label)
            if key == NO_GESTURE and self._options.drop_no_gesture:
                self._notes["no_gesture boxes dropped"] += 1
                continue
            name = self._found.get(key)
            if name is None:
                name = self._found[key] = self._declared.get(key, box.label)
            kept.append(box if box.label == name else replace(box, label=name))
        return tuple(kept)

    def _keeps(self, key: str) -> bool:
        if key == NO_GESTURE and self._options.drop_no_gesture:
            return False
        return not self._wanted or key in self._wanted


def _numbers_by_value(key: str) -> tuple[int, str]:
    return len(key) if key.isdecimal() else 1 << 30, key

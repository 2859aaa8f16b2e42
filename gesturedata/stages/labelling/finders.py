"""The two ways to find hands: the hand detector, and a model of the user's own."""

from collections.abc import Iterable, Iterator
from functools import lru_cache, partial
from typing import Protocol

import numpy as np
from msgspec import Struct

from gesturedata.errors import Problem
from gesturedata.files import StrPath
from gesturedata.parallel import parallel_map
from gesturedata.runtime.detector import Detector, detect, score_of
from gesturedata.runtime.hand_model import find_hand_model
from gesturedata.runtime.hand_search import FAINTEST, Hand, search_hands, search_network
from gesturedata.runtime.hands import hand_network
from gesturedata.sequences import batched
from gesturedata.stages.labelling.pictures import read_picture
from gesturedata.stages.labelling.spots import SURE, limited

Found = tuple[Hand, ...] | Problem

_LONGEST_SIDE = 1920
_BATCH = 8
_MOST_HANDS = 8
_LOWEST_THRESHOLD = 0.25  # A poor model's best threshold can be near 0, and is no ground for trust.

_network = lru_cache(maxsize=1)(hand_network)


class Finder(Protocol):
    @property
    def name(self) -> str:
        """Changes whenever the same picture could give other hands."""

    @property
    def classes(self) -> tuple[str, ...]: ...

    def search(self, paths: Iterable[str], workers: int | None) -> Iterator[Found]: ...


class HandDetector(Struct, frozen=True):
    file: StrPath | None
    name: str = "hand detector, search 1"
    classes: tuple[str, ...] = ()

    def search(self, paths: Iterable[str], workers: int | None) -> Iterator[Found]:
        search = partial(search_file, search_network(find_hand_model(self.file)))
        return parallel_map(search, paths, workers=workers, chunk=_BATCH, processes=True)


def search_file(network: bytes, path: str) -> Found:
    picture = read_picture(path, _LONGEST_SIDE)
    return picture if isinstance(picture, Problem) else search_hands(_network(network, 1), picture)


class OwnModel(Struct, frozen=True):
    detector: Detector
    name: str

    @property
    def classes(self) -> tuple[str, ...]:
        return self.detector.classes

    def search(self, paths: Iterable[str], workers: int | None) -> Iterator[Found]:
        """Scores are stretched so that the model's own threshold is the line of doubt."""
        scale = (0, limited(self.detector.threshold, _LOWEST_THRESHOLD, 0.99), 1), (0, SURE, 1)
        faintest = min(float(np.interp(FAINTEST, *scale[::-1])), self.detector.threshold)
        read = parallel_map(partial(read_picture, side=_LONGEST_SIDE), paths, workers=workers)
        for batch in batched(read, _BATCH):
            pictures = [it for it in batch if not isinstance(it, Problem)]
            found = iter(detect(self.detector, pictures, faintest) if pictures else ())
            for picture in batch:
                if isinstance(picture, Problem):
                    yield picture
                    continue
                yield tuple(
                    Hand(it.xyxy, round(float(np.interp(score_of(it), *scale)), 3), label=it.label)
                    for it in next(found)[:_MOST_HANDS]
                )

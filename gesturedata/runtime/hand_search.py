"""The thorough search for hands: any faint guess is looked at closely, and the views vote.

The detector is good only on hands of about 50 pixels. So the picture is shown at several sizes to
gather guesses, and each guess is then shown at that size in up to eight ways.
"""

import math
from collections.abc import Iterator, Sequence
from pathlib import Path

import cv2
import numpy as np
from msgspec import Struct

from gesturedata.media.images import Pixels
from gesturedata.records import Corners
from gesturedata.runtime.hand_model import raw_network
from gesturedata.runtime.hands import HEIGHT, WIDTH, Floats, HandNetwork, overlaps
from gesturedata.runtime.views import Scene, View

FAINTEST = 0.2
"""No hand with a lower score is returned."""

_FEATURES = "/predictor/net/base_net.7/relu/Relu_output_0"
_CLEAR, _PLAIN = 0.75, 0.9
_LARGE = 0.17  # Of the picture's side. Beside such a hand, no other is too small to be seen whole.
_MOST_GUESSES = 12
_SMALLEST_PIXELS = 8

# The hand's side in pixels, the stretch, the angle, and whether it is mirrored.
_Angle = tuple[float, float, float, bool]
_UPRIGHT = (48, 1.4, 0, False), (48, 1.4, 0, True)
_OVER, _LEFT, _RIGHT = ((46, 1.2, degrees, False) for degrees in (180, 90, 270))
_SQUARE = 56, 1, 0, True
_ANGLES = *_UPRIGHT, _SQUARE, _OVER, _LEFT, _RIGHT, (46, 1.8, 0, True), (60, 1.5, 0, False)
# A hand of few pixels is sharper when it is enlarged less.
_SMALL_ANGLES = *_UPRIGHT, (34, 1.3, 0, True), _OVER, _LEFT, _RIGHT, _SQUARE, (30, 1.7, 0, False)
_SMALL_PIXELS = 60


class Hand(Struct, frozen=True, array_like=True, gc=False):
    xyxy: Corners
    score: float
    look: bytes = b""
    """What the network's inner layer makes of it. A hand and its mirror image look the same."""
    label: str | None = None
    """Its class, where the model that found it knows classes."""


class _Vote(Struct, frozen=True):
    corners: Floats
    score: float
    look: bytes


def search_network(path: Path) -> bytes:
    """`raw_network`, also giving the layer from which a hand's look is taken."""
    import onnx

    model = onnx.load_from_string(raw_network(path))
    model.graph.output.append(onnx.ValueInfoProto(name=_FEATURES))
    return bytes(model.SerializeToString())


def search_hands(network: HandNetwork, picture: Pixels) -> tuple[Hand, ...]:
    """All that may be hands, the surest first. `network` runs what `search_network` gives."""
    scene = Scene(network, picture)
    large = _LARGE * math.sqrt(scene.width * scene.height)
    (whole,) = _tiles(scene, 1)
    votes = _examine(scene, [whole, *_from_afar(scene, (90, 270))], [])
    if not any(vote.score >= _PLAIN and _side(vote.corners) >= large for vote in votes):
        votes = _examine(scene, list(_tiles(scene, 2)), votes)
    if not any(vote.score >= _CLEAR for vote in votes):
        guessed = [*_from_afar(scene, (45, 315), 180), *_sideways(scene), *_tiles(scene, 3)]
        votes = _examine(scene, guessed, votes)
    votes += _hanging_out(scene, whole, votes)
    size = np.array([scene.width, scene.height] * 2)
    hands: list[Hand] = []
    for vote in _without_parts(votes):
        left, top, right, bottom = (vote.corners / size).clip(0, 1).round(5).tolist()
        if left < right and top < bottom:
            hands.append(Hand((left, top, right, bottom), round(vote.score, 3), vote.look))
    return tuple(sorted(hands, key=lambda hand: -hand.score))


def _tiles(scene: Scene, across: int) -> Iterator[Floats]:
    """Guesses from overlapping tiles, each filling the input. None is enlarged beyond twice."""
    share = 1.2 / across if across > 1 else 1
    zoom = _filling_zoom(scene) / share
    if across > 1 and zoom > 2:
        return
    stretch = WIDTH / HEIGHT * scene.height / scene.width
    steps = np.linspace(share / 2, 1 - share / 2, across)
    for x in steps * scene.width:
        for y in steps * scene.height:
            yield scene.look([View((x, y), zoom, stretch, mirrored=across == 2)], 1)[0][0]


def _sideways(scene: Scene) -> Iterator[Floats]:
    """Guesses from the whole picture on either side."""
    centre, stretch = (
        (scene.width / 2, scene.height / 2),
        WIDTH / HEIGHT * scene.width / scene.height,
    )
    for degrees in 90, 270:
        yield scene.look([View(centre, _filling_zoom(scene), stretch, degrees)], 1)[0][0]


def _filling_zoom(scene: Scene) -> float:
    return math.sqrt(WIDTH * HEIGHT / (scene.width * scene.height))


def _from_afar(scene: Scene, sideways: tuple[int, int], degrees: int = 0) -> list[Floats]:
    """Guesses from the whole picture made small, for close-ups, and turned."""
    centre = scene.width / 2, scene.height / 2
    zoom = _filling_zoom(scene)
    fitting = min(150 / scene.height, 110 / scene.width)
    views = [
        View(centre, zoom / 2, WIDTH / HEIGHT * scene.height / scene.width, degrees, True),
        View(centre, zoom / 3.5, 1.1, degrees),
        *(View(centre, fitting, 1, angle) for angle in sideways),
    ]
    return scene.look(views, 2)[0]


def _examine(scene: Scene, guessed: Sequence[Floats], votes: list[_Vote]) -> list[_Vote]:
    """The votes so far, and those on the guesses that a first close look does not dismiss."""
    guesses = _distinct(np.vstack([np.empty((0, 5), np.float32), *guessed]), votes, 0.45)
    guesses, closer = guesses[:_MOST_GUESSES], []
    for start in range(0, len(guesses), 4):
        four = guesses[start : start + 4]
        found, _ = scene.look([_close_to(guess, _UPRIGHT[0]) for guess in four], 2)
        seen = map(_hand_at, four, found)
        closer += [it for it, was in zip(seen, four, strict=True) if max(it[4], was[4] / 2) >= 0.15]
    votes = list(votes)
    for guess in _distinct(np.array(closer, np.float32).reshape(-1, 5), votes, 0.6):
        if not any(v.score >= _PLAIN and _share_inside(guess, v.corners) > 0.8 for v in votes):
            votes.append(_vote_on(scene, guess[:4]))
    return votes


def _hanging_out(scene: Scene, whole: Floats, votes: Sequence[_Vote]) -> list[_Vote]:
    """Hands that the bottom edge cuts. Only the whole view shows the edge, so it is believed."""
    clear = [vote.corners for vote in votes if vote.score >= 0.6]
    return [
        _Vote(guess[:4], 0.85 * float(guess[4]), _vote_on(scene, guess[:4], may_move=False).look)
        for guess in whole
        if guess[3] >= 0.985 * scene.height and guess[4] >= 0.6
        if _side(guess) < 2 * _LARGE * scene.height
        if not any(_share_inside(guess, corners) for corners in clear)
    ]


def _distinct(guesses: Floats, votes: Sequence[_Vote], overlap: float) -> Floats:
    """The surest guess at each place that has had no vote."""
    guesses = guesses[(guesses[:, 2:4] - guesses[:, :2]).prod(1) >= _SMALLEST_PIXELS**2]
    if votes:
        voted = np.array([vote.corners for vote in votes])
        guesses = guesses[overlaps(guesses, voted).max(1) <= overlap]
    places = np.hstack([guesses[:, :2], guesses[:, 2:4] - guesses[:, :2]])
    kept = cv2.dnn.NMSBoxes(places.tolist(), guesses[:, 4].tolist(), 0, overlap)
    return np.asarray(guesses[list(kept)], np.float32)


def _vote_on(scene: Scene, corners: Floats, may_move: bool = True) -> _Vote:
    angles = _SMALL_ANGLES if _side(corners) < _SMALL_PIXELS else _ANGLES
    views = [_close_to(corners, angle) for angle in angles]
    found, (features,) = scene.look(views[:4], 2)
    seen = np.array([_hand_at(corners, hands) for hands in found])
    if seen[:, 4].max() >= FAINTEST:
        if may_move and overlaps(corners[None], _agreed(seen)[None])[0, 0] < 0.65:
            return _vote_on(scene, _agreed(seen), may_move=False)  # It was only a part of the hand.
        if seen[:, 4].min() < _PLAIN:
            found, _ = scene.look(views[4:], 2)
            seen = np.vstack([seen, *(_hand_at(corners, hands) for hands in found)])
    # A real hand may be hard to see from some sides, so the better half counts twice over.
    scores = np.sort(seen[:, 4])
    score = (scores.mean() + scores[len(scores) // 2 :].mean()) / 2
    return _Vote(_agreed(seen), float(score), _look_of(features[0]))


def _agreed(seen: Floats) -> Floats:
    return np.asarray(np.average(seen[:, :4], 0, seen[:, 4] ** 2 + 1e-6), np.float32)


def _close_to(corners: Floats, angle: _Angle) -> View:
    left, top, right, bottom = corners[:4].tolist()
    return View(((left + right) / 2, (top + bottom) / 2), angle[0] / _side(corners), *angle[1:])


def _hand_at(corners: Floats, hands: Floats) -> Floats:
    """The surest of the hands that lies at the corners; failing that, those with a score of 0."""
    there = hands[overlaps(corners[None], hands)[0] > 0.2]
    return np.asarray(there[0] if len(there) else [*corners[:4], 0], np.float32)


def _look_of(features: Floats) -> bytes:
    """The mean features in each quarter of the hand, over the first view and its mirror image."""
    quarters = sum(features[:, 5:11, x : x + 6].reshape(-1, 2, 3, 2, 3) for x in (7, 27))
    look = np.sum(quarters, axis=(2, 4))
    return bytes((look * (255 / max(look.max(), 1e-6))).round().astype(np.uint8))


def _without_parts(votes: Sequence[_Vote]) -> list[_Vote]:
    """Of boxes within each other, one stays. Fingers pass for a hand, so the larger is favoured."""
    kept: list[_Vote] = []
    for vote in sorted(votes, key=lambda vote: -vote.score * _side(vote.corners) ** 0.3):
        pairs = [(vote.corners, other.corners) for other in kept]
        nested = any(max(_share_inside(a, b), _share_inside(b, a)) >= 0.6 for a, b in pairs)
        if vote.score >= FAINTEST and not nested:
            kept.append(vote)
    return kept


def _share_inside(part: Floats, whole: Floats) -> float:
    shared = np.minimum(part[2:4], whole[2:4]) - np.maximum(part[:2], whole[:2])
    return float(shared.clip(0).prod()) / _side(part) ** 2


def _side(corners: Floats) -> float:
    """That of a square of the same area."""
    return max(math.sqrt((corners[2] - corners[0]) * (corners[3] - corners[1])), 1)

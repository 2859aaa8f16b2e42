"""From weighed hands to an image's boxes, and to whether those are in doubt."""

import math
from collections.abc import Iterator, Sequence

from msgspec import Struct

from gesturedata.records import NO_GESTURE, Box
from gesturedata.runtime.hand_search import Hand
from gesturedata.stages.labelling.clips import Clip
from gesturedata.stages.labelling.examples import Examples
from gesturedata.stages.labelling.names import UNNAMED, means_no_gesture
from gesturedata.stages.labelling.photos import real_hands, shows_pair, weigh_photo
from gesturedata.stages.labelling.spots import SURE, Shot, Spot, drawn_spots
from gesturedata.stages.labelling.tracks import Tracked

NO_NAME = "no name tells the gesture"
OTHER_CLASS = "the model sees another gesture than the name tells"
FAINT = "a box may not be on a hand"
UNDECIDED = "a hand may be gesturing or resting"
MISSED = "there may be another hand"
_WORST_FIRST = NO_NAME, OTHER_CLASS, FAINT, UNDECIDED, MISSED

_DECIDED = 1  # In log-odds.
_FROM_A_CLIP = 6


class Proposal(Struct, frozen=True):
    boxes: tuple[Box, ...]
    doubt: str | None


class _Judged(Struct, frozen=True):
    hand: Hand
    label: str
    odds: float = math.inf
    """That the label is right."""
    doubt: str | None = None

    @property
    def is_sure(self) -> bool:
        return not self.doubts()

    def doubts(self) -> set[str]:
        found = {self.doubt, self.hand.score < SURE and FAINT, self.odds < _DECIDED and UNDECIDED}
        return {doubt for doubt in found if doubt}


def propose_for_photo(shot: Shot, examples: Examples) -> Proposal:
    hands, nearly = real_hands(shot, examples)
    return _proposal(_judge_photo(shot, hands, examples), nearly)


def propose_for_clip(
    shots: Sequence[Shot], tracked: Tracked, examples: Examples
) -> Iterator[Proposal]:
    """One for each frame."""
    judged = iter(_judge_clip(shots, tracked, examples))
    return (_proposal([next(judged) for _ in spots], False) for spots in tracked)


def learn_from_photo(shot: Shot, examples: Examples) -> None:
    """Add what the photo shows beyond doubt, judged on its own."""
    if shot.drawn is not None:
        for spot in drawn_spots(shot):
            examples.add(spot.given or NO_GESTURE, shot.id, spot)
    elif shot.gesture and not examples.is_full(shot.gesture):
        alone = Examples(examples.taught)
        hands, _ = real_hands(shot, alone)
        examples.note_pair(shot.gesture, shows_pair(shot, hands))
        for it in _judge_photo(shot, hands, alone):
            # Of two level hands, the one that lost may yet be half of the gesture.
            if it.is_sure and not (it.label == NO_GESTURE and shows_pair(shot, hands)):
                examples.add(it.label, shot.id, it.hand)


def learn_from_clip(shots: Sequence[Shot], tracked: Tracked, examples: Examples) -> None:
    if examples.is_full(shots[0].gesture or NO_GESTURE):
        return
    judged = _judge_clip(shots, tracked, Examples(examples.taught))
    sure = [it for it in judged if it.is_sure and it.hand.look and it.odds >= 2 * _DECIDED]
    for label in sorted({it.label for it in sure}):
        hands = [it.hand for it in sure if it.label == label]
        for hand in hands[:: -(-len(hands) // _FROM_A_CLIP)]:
            examples.add(label, shots[0].id, hand)


def _judge_photo(shot: Shot, hands: list[Hand], examples: Examples) -> list[_Judged]:
    if not hands:
        return []
    odds = weigh_photo(shot, hands, shot.gesture or UNNAMED, examples)
    pairs = zip(hands, odds, strict=True)
    return [_judge(hand, it, shot.gesture, shot.id, examples) for hand, it in pairs]


def _judge_clip(shots: Sequence[Shot], tracked: Tracked, examples: Examples) -> list[_Judged]:
    if not any(tracked):
        return []
    clip, source, gesture = Clip(shots, tracked), shots[0].id, shots[0].gesture
    drawn = {box.label for shot in shots for box in shot.drawn or ()} - {NO_GESTURE}
    if drawn and gesture not in drawn:  # A person knows better than a name.
        gesture = drawn.pop() if len(drawn) == 1 else None
    odds = clip.weigh(gesture or UNNAMED, source, examples).tolist()
    pairs = zip(clip.spots, odds, strict=True)
    return [_judge(spot, it, gesture, source, examples) for spot, it in pairs]


def _judge(
    hand: Hand, odds: float, gesture: str | None, source: str, examples: Examples
) -> _Judged:
    if isinstance(hand, Spot) and hand.given:
        return _Judged(hand, hand.given)
    if gesture and means_no_gesture(gesture):
        return _Judged(hand, NO_GESTURE)
    if not gesture and hand.label:
        return _Judged(hand, hand.label)
    if odds < 0:
        return _Judged(hand, NO_GESTURE, -odds, None if gesture else NO_NAME)
    if not gesture:
        return _Judged(hand, examples.nearest(source, hand) or UNNAMED, 0, NO_NAME)
    if gesture in examples.taught and hand.label not in (None, gesture, NO_GESTURE):
        return _Judged(hand, gesture, 0, OTHER_CLASS)
    return _Judged(hand, gesture, odds)


def _proposal(judged: Sequence[_Judged], may_lack_a_hand: bool) -> Proposal:
    """A box's score is that of its hand, lessened by the doubt about its class."""
    boxes = tuple(
        Box(it.label, it.hand.xyxy, "model", round(it.hand.score / (1 + math.exp(-it.odds)), 3))
        for it in judged
    )
    doubts = [doubt for it in judged for doubt in it.doubts()] + [MISSED] * may_lack_a_hand
    return Proposal(boxes, min(doubts, key=_WORST_FIRST.index, default=None))

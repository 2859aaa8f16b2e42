"""Which of the hands in a single picture are real, and which of those show the gesture."""

from gesturedata.runtime.hand_search import Hand
from gesturedata.stages.labelling.examples import Examples
from gesturedata.stages.labelling.spots import SURE, Shot, limited, looks_of

_FAINTEST_ALONE = 0.4
_LIKE_THE_GESTURE = 1
_SECOND, _STRANGER = 0.55, 0.8
_NEARLY = 0.08
_TWINS = 0.93
_PAIR = 0.89  # The likeness that parts two hands of one shape from a gesturing and a resting one.


def real_hands(shot: Shot, examples: Examples) -> tuple[list[Hand], bool]:
    """The hands to box, and whether another nearly counted.

    The picture is said to show a gesture, so the best hand is believed readily, as is a faint one
    that looks like the gesture where the best does not. Lamps, ears and faces come second, so a
    further hand must be clearer, the more so if it is neither lower nor alike.
    """
    if not shot.hands:
        return [], False
    likes = examples.evidence(shot.gesture or "", shot.id, list(shot.hands))
    first, *others = shot.hands
    if likes[0] < 0 and max(likes) > _LIKE_THE_GESTURE:
        best = shot.hands[likes.index(max(likes))]
        first, others = best, [hand for hand in shot.hands if hand is not best]
    elif first.score < _FAINTEST_ALONE and likes[0] <= _LIKE_THE_GESTURE:
        return [], False
    hands, nearly = [first], False
    for hand in others:
        size = shot.side_of(hand.xyxy) / shot.side_of(first.xyxy)
        fits = shot.drop(first.xyxy, hand.xyxy) > 0.5 or _pair_likeness(first, hand) >= _PAIR
        needed = _SECOND if fits and len(hands) < 2 and 0.45 < size < 2.2 else _STRANGER
        needed = min(needed, SURE) if hand.label else needed
        if size > 0.3 or hand.score > 0.95:
            nearly |= needed - _NEARLY <= hand.score < needed
            hands += [hand] * (hand.score >= needed)
    return hands, nearly


def weigh_photo(shot: Shot, hands: list[Hand], gesture: str, examples: Examples) -> list[float]:
    """For each hand, the log-odds that it shows the gesture. One of them is taken to."""
    likes = examples.evidence(gesture, shot.id, hands)
    merits = [
        like + 3 * hand.score - limited(shot.drop(hands[0].xyxy, hand.xyxy), -2, 2)
        for like, hand in zip(likes, hands, strict=True)
    ]
    lead = hands[merits.index(max(merits))]
    odds = []
    for like, merit, hand in zip(likes, merits, hands, strict=True):
        if hand is lead:
            odds.append(3.5 + like)
            continue
        level = limited(1.5 - 1.5 * shot.drop(lead.xyxy, hand.xyxy), -2.5, 1)
        twins = limited((_pair_likeness(lead, hand) - _PAIR) / 0.02, -2.5, 2.5)
        together = shot.touch(lead.xyxy, hand.xyxy) or examples.is_two_handed(gesture)
        found = like * (0.6 if hand.look else 1.2) + level + twins + 3.5 * (together and level > -1)
        is_twin = _pair_likeness(lead, hand) >= _TWINS and hand.score >= _STRANGER
        if examples.is_one_handed(gesture) and not is_twin:
            found = min(found, -0.5)  # As likely as not, it holds the phone.
        is_toss_up = found < 0 and max(merits) - merit < 0.7
        odds.append(max(found, -0.5) if is_toss_up else found)
    return odds


def shows_pair(shot: Shot, hands: list[Hand]) -> bool:
    return len(hands) == 2 and abs(shot.drop(hands[0].xyxy, hands[1].xyxy)) < 1


def _pair_likeness(first: Hand, second: Hand) -> float:
    return float(looks_of([first, second]).prod(0).sum()) if first.look and second.look else _PAIR

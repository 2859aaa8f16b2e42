"""Carrying a person's box, with its class, through the frames in which the hand looks the same."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from gesturedata.records import overlap
from gesturedata.stages.labelling.following import SAME_PATTERN, Film, Pattern, Skin, follow
from gesturedata.stages.labelling.spots import Shot, Spot, clipped, drawn_spots, looks_of

_SAME_LOOK = 0.96
_MOST_TRUST = 0.99


def carry_drawn_boxes(shots: Sequence[Shot], film: Film) -> list[list[Spot]]:
    """For each frame, the boxes that were drawn on it or carried to it."""
    carried: list[list[Spot]] = [[] for _ in shots]
    drawn = [(place, spot) for place, shot in enumerate(shots) for spot in drawn_spots(shot)]
    for track, (start, spot) in enumerate(drawn):
        spot = replace(spot, track=track)
        carried[start].append(spot)
        for place, found in _carry(shots, Pattern(film, start, spot.xyxy), spot):
            # Of two drawn boxes that reach one hand, the one that it is more like counts.
            rivals = [it for it in carried[place] if overlap(it.xyxy, found.xyxy) > 0.5]
            if all(rival.score < found.score for rival in rivals):
                carried[place] = [*(it for it in carried[place] if it not in rivals), found]
    return carried


def _carry(shots: Sequence[Shot], known: Pattern, drawn: Spot) -> Iterator[tuple[int, Spot]]:
    film, skin = known.film, Skin([known])
    for way in (1, -1):
        last = known
        for place in film.onward(known.place, way):
            if shots[place].drawn is not None or film.is_lost(last.place, place):
                break
            match = follow(known, last, skin, place)
            corners = match.xyxy if match else last.corners
            if match and match.likeness >= SAME_PATTERN:
                score = round(min(match.likeness, _MOST_TRUST), 3)
                yield place, replace(drawn, xyxy=clipped(corners), score=score)
            elif alike := [
                hand
                for hand in shots[place].hands
                if overlap(hand.xyxy, clipped(corners)) > 0.3
                and looks_of([hand, drawn]).prod(0).sum() >= _SAME_LOOK
            ]:
                corners = alike[0].xyxy
                yield place, replace(drawn, xyxy=corners, score=0.75, look=alike[0].look)
            else:
                continue
            last = Pattern(film, place, corners)

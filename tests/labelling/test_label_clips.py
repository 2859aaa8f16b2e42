"""Classes by position, time and likeness; bridging; carrying a person's boxes."""

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import gesturedata
from gesturedata import Box, synthetic
from gesturedata.runtime.hand_search import Hand
from gesturedata.stages.labelling import survey
from gesturedata.stages.labelling.examples import Examples
from gesturedata.stages.labelling.proposals import propose_for_clip
from gesturedata.stages.labelling.spots import Shot, Spot
from gesturedata.stages.labelling.tracks import track_clip
from tests.footage import blobs, photo
from tests.labelling.staging import (
    FPS,
    RESTING,
    acted,
    draw,
    half,
    is_on,
    labelled,
    labels,
    relabelled,
    scene,
    side_by_side,
    still,
)


def pixels(frames):
    return [frame.pixels for frame in frames]


def test_a_hand_that_rises_holds_and_drops_shows_the_gesture_only_while_it_holds(tmp_path):
    frames = acted([("two", 2)], scene(centre=(0.4, 0.4)), enters=True, transition=0.6)
    images = labelled(tmp_path / "two/anna_1.mp4", pixels(frames))
    held = [image for image in images if frames[image.frame].pose]
    assert 0 < len(held) < len(images) / 2  # Most stored frames show the movement.
    for image in images:
        frame = frames[image.frame]
        if frame.pose:
            assert (labels(image), image.doubt) == (["two"], None)
            assert is_on(image.boxes[0], frame.box)
        elif not frame.box:
            assert not image.labelled
        elif frame.box[1] > frames[held[0].frame].box[1] + 0.2:
            assert labels(image) in ([], ["no_gesture"])
    assert ["no_gesture"] in map(labels, images)


def test_the_shape_before_and_after_is_no_gesture_even_in_the_same_place(tmp_path):
    frames = acted([("palm", 1), ("like", 1.5), ("palm", 1)], scene(2))
    images = labelled(tmp_path / "like/anna_1.mp4", pixels(frames))
    found = {(frames[it.frame].pose, *labels(it), it.doubt) for it in images}
    assert {it for it in found if it[0]} == {("palm", "no_gesture", None), ("like", "like", None)}


@pytest.mark.parametrize("second", ["rests", "joins in", "joins in with another shape"])
def test_a_second_hand(tmp_path, second):
    first = acted([("two", 1.5)], half(), enters=True)
    others = {
        "rests": [still("palm", RESTING)] * len(first),
        "joins in": first,
        "joins in with another shape": acted([("palm", 1.5)], half(), enters=True),
    }[second]
    images = labelled(tmp_path / "two/anna_1.mp4", list(map(side_by_side, first, others)))
    held = {(*labels(image), image.doubt) for image in images if first[image.frame].pose}
    assert held == {("two", "no_gesture" if second == "rests" else "two", None)}
    if second == "rests":
        assert labels(images[0]) == labels(images[-1]) == ["no_gesture"]


def test_a_gesture_that_is_moved_about_never_trains_as_resting(tmp_path):
    heights = 0.55 + 0.25 * np.cos(np.linspace(0, 3 * np.pi, 24))
    places = [scene(hand_width=0.16, centre=(0.3 + n / 60, y)) for n, y in enumerate(heights)]
    images = labelled(tmp_path / "two/anna_1.mp4", [still("two", it).pixels for it in places])
    sure = [labels(image) for image in images if not image.doubt]
    assert sure == [["two"]] * len(sure) and len(sure) > len(images) / 2


def test_a_long_clip_is_labelled_in_pieces(tmp_path, monkeypatch):
    monkeypatch.setattr(survey, "_LONGEST_PIECE", 4)
    frames = acted([("two", 0.9)], scene(), camera=synthetic.HAND_HELD)
    images = labelled(tmp_path / "two/anna_1.mp4", pixels(frames), keep_all=True)
    assert [labels(image) for image in images] == [["two"]] * 9


def sliding(count, size=(320, 240)):
    """Something that the detector takes for no hand, crossing a still scene, with its corners."""
    thing = np.dstack([np.full((48, 48), 230, np.uint8), blobs(7, (48, 48))[..., :2] // 2])
    for number in range(count):
        picture, x, y = blobs(5, size) // 2, 30 + 14 * number, 60 + 4 * number
        picture[y : y + 48, x : x + 48] = thing
        yield picture, tuple(np.divide((x, y, x + 48, y + 48), size * 2).tolist())


def test_a_drawn_box_is_carried_along_its_clip_until_the_hand_is_gone(tmp_path):
    pictures, corners = zip(*sliding(8), strict=True)
    empty = [blobs(5, (320, 240)) // 2] * 2
    images = labelled(tmp_path / "fist/anna_1.mp4", [*pictures, *empty], keep_all=True)
    assert not any(image.labelled for image in images)
    drawn = Box("grip", corners[3], "edited")
    draw(images[3], [drawn])
    images = relabelled()
    assert images[3].boxes == (drawn,) and not images[8].labelled and not images[9].labelled
    for image, expected in zip(images, corners, strict=False):
        assert (labels(image), image.doubt) == (["grip"], None)
        assert image.boxes[0].overlap(Box("", expected)) > 0.8
        assert image.boxes[0].origin == ("edited" if image.frame == 3 else "model")

    gesturedata.curate(undo=True)
    assert not any(image.labelled for image in relabelled())


def test_a_corrected_class_is_carried_and_so_is_a_deleted_box(tmp_path):
    frames = acted([("two", 0.6)], half())
    pictures = [side_by_side(frame, still("palm", RESTING)) for frame in frames]
    images = labelled(tmp_path / "two/anna_1.mp4", pictures, keep_all=True)
    assert {tuple(labels(image)) for image in images} == {("two", "no_gesture")}
    draw(images[2], [Box("peace", min(box.xyxy for box in images[2].boxes), "edited")])
    assert [labels(image) for image in relabelled()] == [["peace"]] * 6


def shots_of(tmp_path, pictures, hands):
    paths = [photo(tmp_path / f"{n}.jpg", picture) for n, picture in enumerate(pictures)]
    return [
        Shot(str(n), str(path), 4 / 3, n / FPS, "fist", tuple(found), None, True)
        for n, (path, found) in enumerate(zip(paths, hands, strict=True))
    ]


def test_frames_that_the_detector_misses_are_bridged(tmp_path):
    pictures, corners = map(list, zip(*sliding(9), strict=True))
    pictures[2] = cv2.blur(pictures[2], (25, 5))
    pictures[5] = np.zeros_like(pictures[5])
    hands = [[Hand(it, 0.95)] if n in (0, 8) else [] for n, it in enumerate(corners)]
    tracked = track_clip(shots_of(tmp_path, pictures, hands))
    for number, ((spot,), expected) in enumerate(zip(tracked, corners, strict=True)):
        assert is_on(Box("", spot.xyxy), expected)
        assert (spot.score >= 0.6) == (number != 5)  # Where nothing was seen, the box is a guess.


def test_a_hand_that_jumps_is_not_looked_for_on_other_skin(tmp_path):
    pictures, corners = map(list, zip(*sliding(13), strict=True))
    pictures[12][110:158, 120:168] = pictures[0][60:108, 30:78][::-1, ::-1]
    pictures, corners = ([it[n] for n in (3, 4, 5, 12)] for it in (pictures, corners))
    tracked = track_clip(shots_of(tmp_path, pictures, [[Hand(it, 0.95)] for it in corners]))
    assert [[it.xyxy for it in spots if it.track == 0] for spots in tracked] == [
        [it] for it in corners
    ]


def test_a_face_that_passes_for_a_hand_now_and_then_gets_no_box(tmp_path):
    pictures, corners = zip(*sliding(9), strict=True)
    for picture in pictures:
        picture[10:58, 250:298] = pictures[0][60:108, 30:78][::-1]
    face = Hand((250 / 320, 10 / 240, 298 / 320, 58 / 240), 0.7)
    hands = [[Hand(it, 0.95), *[face] * (n % 3 == 0)] for n, it in enumerate(corners)]
    tracked = track_clip(shots_of(tmp_path, pictures, hands))
    assert [[spot.xyxy for spot in spots] for spots in tracked] == [[it] for it in corners]


def test_a_second_hand_that_only_its_colour_betrays_puts_the_frame_in_doubt(tmp_path):
    pictures, corners = zip(*sliding(9), strict=True)
    pictures[4][180:220, 240:280] = pictures[0][64:104, 34:74]
    shots = shots_of(tmp_path, pictures, [[Hand(it, 0.95)] for it in corners])
    proposals = list(propose_for_clip(shots, track_clip(shots), Examples()))
    assert [number for number, it in enumerate(proposals) if len(it.boxes) > 1] == [4]
    assert proposals[4].doubt == "a box may not be on a hand"


SPOTS = st.builds(
    lambda x, y, side, score, look, track, given, shape: Spot(
        (x, y, x + side, y + side), score, look * 256, None, track, given, shape * 96
    ),
    *(st.floats(0, 0.7), st.floats(0, 0.7), st.floats(0.01, 0.3), st.floats(0.2, 1)),
    *(st.binary(max_size=1), st.integers(-1, 2), st.sampled_from([None, "fist", "no_gesture"])),
    st.binary(min_size=3, max_size=3),
)


@given(st.lists(st.tuples(st.floats(0, 3), st.lists(SPOTS, max_size=3)), min_size=1, max_size=6))
def test_any_tracks_give_each_hand_one_scored_box(frames):
    times = np.cumsum([gap for gap, _ in frames]).tolist()
    shots = [Shot("id", "", 1, time, "fist", (), None, True) for time in times]
    tracked = [spots for _, spots in frames]
    for spots, proposal in zip(tracked, propose_for_clip(shots, tracked, Examples()), strict=True):
        assert [box.xyxy for box in proposal.boxes] == [spot.xyxy for spot in spots]
        for spot, box in zip(spots, proposal.boxes, strict=True):
            assert 0 < box.score <= 1 and box.label in (
                {spot.given} - {None} or {"fist", "no_gesture"}
            )
            assert proposal.doubt or spot.score >= 0.6


def test_real_signs_have_sure_examples_between_their_resting_hands(real_data):
    gesturedata.ingest([real_data / f"sign-clips/{it}.mkv" for it in ("want", "please")], workers=1)
    images = relabelled()
    for sign, hands in (("want", ["want", "want"]), ("please", ["please", "no_gesture"])):
        sure = [labels(it) for it in images if it.gesture == sign and it.boxes and not it.doubt]
        assert sure.count(hands) >= 3
        assert set(sure[0]) == set(sure[-1]) == {"no_gesture"}


def test_a_gesture_that_is_also_held_low_in_the_frame_keeps_its_class(tmp_path):
    places = [(0.3, 0.8), (0.5, 0.25), (0.7, 0.3), (0.6, 0.8)]
    tall = {"size": (240, 480), "hand_width": 0.3}
    stills = [still("fist", scene(centre=place, **tall)).pixels for place in places]
    pictures = [picture for picture in stills for _ in range(8)]
    images = labelled(tmp_path / "fist/anna_1.mp4", pictures, keep_all=True)
    assert {box.label for image in images for box in image.boxes} == {"fist"}

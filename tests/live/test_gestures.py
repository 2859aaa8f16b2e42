"""From detections to events."""

from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gesturedata import Box
from gesturedata.runtime.live.confidence import start_and_keep, sure_score_of
from gesturedata.runtime.live.gestures import Recogniser, Rules

ASPECT = 4 / 3
RATES = [5, 10, 30, 120]


def hand(label="palm", x=0.5, y=0.5, score=0.9, size=0.2):
    """`size` is in heights of the picture."""
    across, down = size / 2 / ASPECT, size / 2
    return Box(label, (x - across, y - down, x + across, y + down), "model", score)


def events_of(scene, seconds, fps=30, mirror=False, **rules):
    """`scene` gives the boxes at each time."""
    recogniser = Recogniser(Rules(start_score=0.7, keep_score=0.3, **rules), mirror)
    events = []
    for frame in range(round(seconds * fps)):
        boxes = sorted(scene(frame / fps), key=lambda box: -box.score)
        events += recogniser.update(frame / fps, frame, tuple(boxes), ASPECT)
    return events + recogniser.stop()


def outline(events):
    return [(e.event, e.gesture, e.hand, e.reason) for e in events if e.event in ("start", "end")]


@pytest.mark.parametrize("fps", RATES)
def test_times_are_seconds_at_any_frame_rate(fps):
    events = events_of(lambda t: [hand()] * (1 <= t <= 2.4), 4, fps, release=0.4)
    assert [(e.event, e.time) for e in events] == [
        ("start", 1.2),
        ("hold", pytest.approx(1.7, abs=0.101)),
        ("hold", 2.2),
        ("end", 2.8),
    ]
    assert (events[-1].reason, events[-1].held) == ("lost", 1.6)


def test_frames_further_apart_than_every_limit_still_make_one_gesture():
    assert [e.time for e in events_of(lambda t: [hand()], 4, fps=1)] == [1, 2, 3, 3]


@pytest.mark.parametrize(
    "scene",
    [
        lambda t: [hand()] * (t % 1 < 0.15),
        lambda t: [hand()] * (round(t * 30) % 2),
        lambda t: [hand(["palm", "fist"][int(t * 10) % 2])],
        lambda t: [hand(score=0.6)],
        lambda t: [hand("no_gesture")],
        lambda t: [hand("No_Gesture"), hand("palm", score=0.8)],
        lambda t: [hand(x=0.1 + 0.8 * min(t, 1))] * (t < 1),
    ],
    ids=["brief", "flickering", "undecided", "unsure", "none", "outscored", "passing"],
)
def test_what_is_not_meant_starts_nothing(scene):
    assert events_of(scene, 3) == []


@pytest.mark.parametrize("fps", [10, 30, 120])
@pytest.mark.parametrize("lapse", [[], [hand("fist")], [hand("no_gesture")]])
def test_a_gesture_outlasts_low_scores_and_short_lapses(fps, lapse):
    def scene(t):
        return lapse if 0.55 < t % 1 < 0.7 else [hand(score=0.9 if t < 0.5 else 0.35)]

    assert outline(events_of(scene, 3, fps)) == [
        ("start", "palm", 1, None),
        ("end", "palm", 1, "stopped"),
    ]


def test_a_hand_keeps_its_number_through_gestures_and_rests():
    labels = ["no_gesture", "palm", "fist", "no_gesture", "fist"]
    assert outline(events_of(lambda t: [hand(labels[int(t)], x=0.2 + t / 10)], 5)) == [
        ("start", "palm", 1, None),
        ("end", "palm", 1, "changed"),
        ("start", "fist", 1, None),
        ("end", "fist", 1, "released"),
        ("start", "fist", 1, None),
        ("end", "fist", 1, "stopped"),
    ]


@pytest.mark.parametrize("fps", [10, 30])
def test_two_hands_that_cross_stay_themselves(fps):
    def scene(t):
        way = 0.6 * min(max(t - 0.5, 0), 1)
        return [hand(x=0.2 + way, y=0.45, score=0.95), hand(x=0.8 - way, y=0.55)]

    ends = [e for e in events_of(scene, 2.5, fps) if e.event == "end"]
    assert [(e.hand, round(e.x, 1), e.reason) for e in ends] == [
        (1, 0.8, "stopped"),
        (2, 0.2, "stopped"),
    ]


def test_a_box_within_a_surer_one_is_no_second_hand():
    events = events_of(lambda t: [hand(size=0.4), hand("fist", size=0.2, score=0.8)], 1)
    assert {e.gesture for e in events} == {"palm"}


@pytest.mark.parametrize("fps", RATES)
@pytest.mark.parametrize("size", [0.06, 0.2])
@pytest.mark.parametrize("mirror", [False, True])
def test_movement_is_in_hand_sizes_from_any_distance(fps, size, mirror):
    def scene(t):
        way = size * min(max(t - 0.5, 0), 1)
        return [hand(x=0.3 + 2 * way / ASPECT, y=0.6 - way, size=size)]

    events = events_of(scene, 2.5, fps, mirror)
    assert (events[0].x, events[0].y) == (0.7 if mirror else 0.3, 0.6)
    end = events[-1]
    assert (end.moved_x, end.moved_y) == pytest.approx((-2 if mirror else 2, -1), abs=0.06)
    # It keeps up with the hand, which is half way at one second.
    assert max(abs(e.moved_x) for e in events if e.time <= 1) > 0.85


def test_a_still_hand_with_jittering_boxes_does_not_move():
    random = np.random.default_rng(0)
    events = events_of(lambda t: [hand("palm", *random.normal(0.5, (0.003, 0.004)))], 10)
    assert sum(e.event == "move" for e in events) <= 2


def test_no_hold_time_starts_at_once():
    assert events_of(lambda t: [hand()] * (t >= 1), 2, hold=0)[0].time == 1


def test_the_score_to_start_follows_validation_and_shuts_no_class_out():
    assert sure_score_of([[0.1] + [0.9] * 99, []]) == pytest.approx(0.9)
    assert sure_score_of([[0.9] * 500, [0.4, 0.5, 0.6]]) == 0.5
    assert sure_score_of([[]]) is None and sure_score_of([[0.6], [0.7, 0.9]]) is None
    for sure_score, start in (None, 0.4), (0.3, 0.4), (0.6, 0.57), (0.99, 0.8):
        model = SimpleNamespace(threshold=0.4, sure_score=sure_score)
        assert start_and_keep(model) == pytest.approx((start, 0.2))
        assert start_and_keep(model, asked=0.1) == (0.1, 0.05)


PLACES = st.sampled_from([0.2, 0.25, 0.4, 0.8])
HANDS = st.builds(
    hand, st.sampled_from(["palm", "fist", "no_gesture"]), PLACES, PLACES, st.floats(0.3, 1)
)


@given(
    st.lists(st.tuples(st.lists(HANDS, max_size=3), st.integers(1, 12)), max_size=12),
    st.sampled_from(RATES),
    st.sampled_from([0, 0.2]),
    st.sampled_from([0, 0.3, 2]),
)
def test_every_start_has_one_end_and_steps_add_up(runs, fps, hold, release):
    frames = [boxes for boxes, length in runs for _ in range(length)]
    events = events_of(
        lambda t: frames[round(t * fps)], len(frames) / fps, fps, hold=hold, release=release
    )
    held = {}
    for event in events:
        assert (event.event == "start") == (event.hand not in held)
        gesture, way = held.get(event.hand, (event.gesture, 0))
        held[event.hand] = gesture, way + complex(event.dx, event.dy)
        assert event.gesture == gesture != "no_gesture"
        assert held[event.hand][1] == pytest.approx(complex(event.moved_x, event.moved_y))
        if event.event == "end":
            del held[event.hand]
    assert not held
    assert [e.time for e in events] == sorted(e.time for e in events)

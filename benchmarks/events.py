"""False commands and delay of `live`'s events, beside acting on every detection's onset.

python -m benchmarks.events [--tuning] [MODEL...]

`--tuning` takes the clips on which the rules were chosen. The others are for reporting only.
"""

import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain
from pathlib import Path

import msgspec
from msgspec import Struct

import gesturedata
from benchmarks import event_clips, event_models
from benchmarks.event_clips import FPS, HELD, IDLE, SIGNS, UNKNOWN, Clip
from benchmarks.timing import cached_input
from gesturedata.progress import track
from gesturedata.records import is_gesture
from gesturedata.runtime.detector import Boxes, one_for_each_hand
from gesturedata.runtime.live.confidence import start_and_keep
from gesturedata.runtime.live.gestures import Recogniser, Rules
from gesturetrain.runs import find_dataset, read_run

MODELS = {
    "rf-drawn": event_models.rf_on_drawn_hands,
    "rf-webcam": event_models.rf_on_webcam_photos,
    "quick-hagrid": event_models.quick_on_hagrid,
}
IN_TIME = 0.3 - 1 / FPS
"""Of 300 ms, one frame's time is left for the model."""


class Seen(Struct):
    """A clip, with a model's guesses in the place of its pictures."""

    kind: str
    gesture: str | None
    onset: float
    aspect: float
    guesses: list[Boxes]


def clips_for(name: str, run: Path, tuning: bool) -> Iterable[Clip]:
    if name == "rf-drawn":
        return chain(event_clips.drawn_clips(tuning), event_clips.sign_clips(tuning))
    if name == "quick-hagrid" and not tuning:
        samples = list(gesturedata.read_annotations(event_models.DATA / "hagrid"))
    else:
        dataset = gesturedata.read_annotations(find_dataset(run))
        samples = [one for one in dataset if one.split == ("val" if tuning else "test")]
        samples = samples[:: 2 if name == "rf-webcam" else 1]  # Neighbours are much alike.
    withheld = read_run(run).request.withhold or [event_models.WITHHELD]
    return chain(
        event_clips.held_photos(samples, withheld),
        event_clips.withheld_photos(withheld, tuning),
        () if tuning else event_clips.idle_photos(),
        event_clips.sign_clips(tuning),
    )


def look(model: gesturedata.Detector, clips: Iterable[Clip], least: float, folder: Path) -> None:
    seen = []
    for clip in track(clips, "Detecting", None):
        pictures = list(clip.pictures)
        height, width, _ = pictures[0].shape
        batches = (pictures[start : start + 16] for start in range(0, len(pictures), 16))
        guesses = [boxes for batch in batches for boxes in model.guess(batch, least)]
        seen.append(Seen(clip.kind, clip.gesture, clip.onset, width / height, guesses))
    (folder / "guesses.json").write_bytes(msgspec.json.encode(seen))


def onsets(threshold: float, clip: Seen) -> Iterator[tuple[float, str]]:
    """A command for each gesture that `predict` gives in a frame, and not in the one before."""
    before: set[str] = set()
    for frame, guesses in enumerate(clip.guesses):
        found = one_for_each_hand(tuple(box for box in guesses if box.score >= threshold))
        now = {box.label for box in found if is_gesture(box.label)}
        yield from ((frame / FPS, gesture) for gesture in now - before)
        before = now


def starts(rules: Rules, clip: Seen) -> Iterator[tuple[float, str]]:
    recogniser = Recogniser(rules)
    for frame, guesses in enumerate(clip.guesses):
        events = recogniser.update(frame / FPS, frame, guesses, clip.aspect)
        yield from ((event.time, event.gesture) for event in events if event.event == "start")


def tally(clips: list[Seen], commands: Iterable[Iterable[tuple[float, str]]]) -> Counter[str]:
    """False commands by the kind of clip, and the held gestures that fire in time."""
    counts: Counter[str] = Counter()
    for clip, given in zip(clips, map(list, commands), strict=True):
        right = [time for time, gesture in given if gesture == clip.gesture]
        counts[clip.kind] += len(given) - len(right)
        counts["in time"] += any(time - clip.onset <= IN_TIME + 1e-3 for time in right)
    counts["false"] = counts[UNKNOWN] + counts[IDLE] + counts[SIGNS]
    return counts


def report(name: str, tuning: bool) -> None:
    run = MODELS[name]()
    model = gesturedata.load_detector(run, device="cpu")
    start, keep = start_and_keep(model)
    detect = partial(look, model, clips_for(name, run, tuning), keep)
    folder = cached_input(f"events-{name}-{'tuning' if tuning else 'report'}-{keep:.4f}", detect)
    clips = msgspec.json.decode((folder / "guesses.json").read_bytes(), type=list[Seen])
    ways = {
        "every onset": partial(onsets, model.threshold),
        "every onset, at the start score": partial(onsets, start),
        "events": partial(starts, Rules(start_score=start, keep_score=keep)),
    }
    kinds = Counter(clip.kind for clip in clips)
    print(f"\n{name}: threshold {model.threshold:.2f}, start score {start:.2f}; {dict(kinds)}")
    print(f"| | {UNKNOWN} | {IDLE} | {SIGNS} | all | share | fired in time | wrong when held |")
    counted = {way: tally(clips, map(commands, clips)) for way, commands in ways.items()}
    for way, counts in counted.items():
        share = counts["false"] / max(counted["every onset"]["false"], 1)
        in_time = f"{counts['in time']} of {kinds[HELD]} ({counts['in time'] / kinds[HELD]:.1%})"
        cells = [counts[key] for key in (UNKNOWN, IDLE, SIGNS, "false")]
        print("|", " | ".join(map(str, [way, *cells, f"{share:.2f}", in_time, counts[HELD]])), "|")


if __name__ == "__main__":
    for chosen in [word for word in sys.argv[1:] if word != "--tuning"] or MODELS:
        report(chosen, "--tuning" in sys.argv)

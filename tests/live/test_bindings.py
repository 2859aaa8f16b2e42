"""From events to commands. Each command here only writes to its test's own folder."""

import json
import os
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

import gesturedata
from gesturedata import GestureDataError, UsageError
from gesturedata.runtime.live import actions
from gesturedata.runtime.live.actions import Actions
from gesturedata.runtime.live.bindings import Binding, Bindings, read_bindings
from gesturedata.runtime.live.events import Event
from gesturedata.runtime.live.triggers import Trigger
from tests.curation.driving import eventually
from tests.live.squares import SquareDetector

NOTE = """
import json, os, sys, time
log, gate, *words = sys.argv[1:]
with open(log, "a") as file:
    print(json.dumps(words), file=file)
while gate and not os.path.exists(gate):
    time.sleep(0.01)
"""


class Notes:
    """Commands that note their arguments. A slow one then runs until the gate opens."""

    def __init__(self, folder):
        self.log, self.gate = folder / "log", folder / "gate"
        self.log.touch()

    def command(self, *words, slow=False):
        return sys.executable, "-SEc", NOTE, str(self.log), str(self.gate) * slow, *words

    def read(self):
        return [json.loads(line) for line in self.log.read_text().splitlines()]


@pytest.fixture
def notes(tmp_path):
    notes = Notes(tmp_path)
    yield notes
    notes.gate.touch()


def event(kind, time=0.0, moved=0j, hand=1):
    fixed = {"gesture": "volume", "frame": 0, "score": 0.9, "x": 0.25, "y": 0.5, "dx": 0, "dy": 0}
    return Event(
        event=kind, hand=hand, time=time, held=time, moved_x=moved.real, moved_y=moved.imag, **fixed
    )


def gesture(*places, seconds=0.1):
    moves = [event("move", seconds * n, place) for n, place in enumerate(places, 1)]
    return [event("start"), *moves, event("end", seconds * (len(places) + 10), places[-1])]


def calls(events, *words, **binding):
    trigger = Trigger(Binding(gesture="volume", run=("program", *words), **binding))
    made = filter(None, map(trigger.hear, events))
    return [call.arguments()[1:] for call in made for _ in range(call.times)]


def test_a_slider_turns_once_for_each_step_and_not_for_trembling():
    events = gesture(-0.1j, -0.26j, -0.24j, -0.26j, -0.24j, -1j + 5, -0.8j, -0.5j)
    assert calls(events, "{moved_y}", when="up") == [["-0.26"], ["-1"], ["-1"], ["-1"]]
    assert calls(events, "{moved_y}", when="down") == [["-0.5"], ["-0.5"]]
    assert len(calls(events, when="right", step=2)) == 2
    again = [replace(each, time=each.time + 10) for each in events]
    assert len(calls(events + again, when="up")) == 8


@given(st.lists(st.integers(-300, 300), min_size=1, max_size=20), st.sampled_from([0, 0.35]))
def test_a_pointer_and_a_slider_end_where_the_hand_does(places, cooldown):
    events = gesture(*(complex(place / 100, place / 700) for place in places))
    steps = calls(events, "{dx}", "{dy}", when="move", scale=(100, -7), cooldown=cooldown)
    assert sum(int(dx) for dx, _ in steps) == places[-1]
    assert sum(int(dy) for _, dy in steps) == round(places[-1] / 700 * -7)
    turned = len(calls(events, when="right")) - len(calls(events, when="left"))
    assert abs(turned - places[-1] / 25) < 1


def test_cooldown_and_after_are_seconds_of_the_source():
    held = [event("start"), *(event("hold", n / 2) for n in range(1, 9)), event("end", 4.2)]
    assert calls(held, "{held}", when="hold", after=1, cooldown=1.5) == [["1"], ["2.5"], ["4"]]
    assert calls(held, when="end", after=5) == []
    two_hands = [event("start"), event("start", 0.1, hand=2), event("start", 2, hand=3)]
    assert calls(two_hands, "{hand}", cooldown=1) == [["1"], ["3"]]
    assert len(calls(gesture(-2j), when="up", cooldown=0.5)) == 1


def test_placeholders_fill_in_and_other_braces_stay():
    words = "{x},{y}", '{"at": {"x": {x}}}', "{{x}}", "{}", "{event} {score}", "{dx}"
    assert calls([event("start")], *words, scale=(1920, 1080)) == [
        ["480,540", '{"at": {"x": 480}}', "{x}", "{}", "start 0.9", "0"]
    ]


def test_commands_run_in_order_and_a_name_stays_one_argument(swipe_video, notes, tmp_path):
    name = f"a b; touch {tmp_path}/made $(id) '{{x}}"
    bound = [
        Binding(gesture=name.upper(), when=when, run=notes.command(when, "{gesture}"), step=step)
        for when, step in [("end", None), ("right", 1.4), ("left", 1.4), ("start", None)]
    ]
    report = gesturedata.live(
        SquareDetector((name, "pointer")),
        swipe_video,
        every_frame=True,
        bindings=Bindings(bindings=tuple(bound)),
    )
    assert notes.read() == [[when, name] for when in ("start", "right", "right", "end")]
    assert (report.commands, report.problems) == (4, ()) and not (tmp_path / "made").exists()


def test_a_slow_command_holds_nothing_up_and_movement_is_gathered(notes):
    run = notes.command("{event}", "{dx}", slow=True)
    bound = [Binding(gesture="volume", when=w, run=run, scale=10) for w in ("start", "move", "end")]
    doing = Actions(bound, dry_run=False)
    start, *rest = gesture(*(complex(n / 10) for n in range(1, 200)))
    doing.hear(start)
    eventually(notes.read)
    for each in rest:
        doing.hear(each)
    assert notes.read() == [["start", "0"]]
    notes.gate.touch()
    doing.settle()
    assert notes.read() == [["start", "0"], ["move", "199"], ["end", "199"]]


def test_a_command_that_goes_on_is_not_started_twice_and_lets_the_end_run(notes, monkeypatch):
    monkeypatch.setattr(actions, "PATIENCE", 0.01)
    player = Binding(gesture="volume", run=notes.command("play", slow=True))
    doing = Actions(
        [player, Binding(gesture="volume", when="end", run=notes.command("end"))], False
    )
    for kind in "start", "end", "start":
        doing.hear(event(kind))
        doing.settle()
    eventually(lambda: sorted(notes.read()) == [["end"], ["play"]])
    assert doing.totals() == {"run": 2, "skipped": 1}


def test_two_hands_each_get_their_command_and_many_do_not_pile_up(notes):
    doing = Actions([Binding(gesture="volume", run=notes.command("{hand}", slow=True))], False)
    doing.hear(event("start"))
    eventually(notes.read)
    for hand in range(2, 101):
        doing.hear(event("start", hand=hand))
    notes.gate.touch()
    doing.settle()
    assert notes.read() == [["1"], ["97"], ["98"], ["99"], ["100"]]


def test_failing_commands_are_told_once(swipe_video, bindings_file, tmp_path, capfd):
    broken = tmp_path / "broken"
    broken.write_bytes(b"\0")
    broken.chmod(0o755)
    path = bindings_file(
        {"gesture": "volume", "when": "right", "step": 1, "run": ["false", "secret"]},
        {"gesture": "volume", "when": "end", "run": [broken]},
    )
    report = gesturedata.live(SquareDetector(), swipe_video, every_frame=True, bindings=path)
    assert list(map(str, report.problems)) == [
        "false: bindings[0]: it ended with status 1",
        f"{broken}: bindings[1]: it could not be started (Exec format error)",
    ]
    assert capfd.readouterr().err.count("A command failed") == 2


@pytest.mark.parametrize(
    ("binding", "message"),
    [
        ({"gesture": "wave"}, "the model lacks: wave. It has volume, pointer$"),
        ({"gesture": "no_gesture"}, "the model lacks: no_gesture"),
        ({"run": ["no-such-program-here"]}, "not installed: no-such-program-here$"),
        ({"run": ["true --now"]}, "list each argument apart"),
        ({"run": "true --now"}, "needs a list"),
        ({"run": []}, "run"),
        ({"run": ["true", "{gestrue}"]}, r"bindings\[0\].*did you mean gesture"),
        ({"run": ["true", "a\0"]}, "NUL"),
        ({"when": "stat"}, "start"),
        ({"coldown": 1}, "did you mean cooldown"),
        ({"step": 1}, "step is only for"),
        ({"scale": [1, 1e300]}, "scale is past"),
        ({"after": 1}, "when: hold"),
    ],
)
def test_faults_are_told_before_anything_starts(binding, message, bindings_file, swipe_video):
    path = bindings_file({"gesture": "volume", "run": ["true"], **binding})
    with pytest.raises(GestureDataError, match=message):
        gesturedata.live(SquareDetector(), swipe_video, bindings=path, on_event=pytest.fail)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_of_format_1_means_what_was_typed(tmp_path, encoding):
    text = "format: 1\r\nbindings:\r\n- gesture: no\r\n  run: [~/play, 010, 1.0, off, é]\r\n"
    path = tmp_path / "mine.yaml"
    path.write_bytes(text.encode(encoding))
    run = os.path.expanduser("~/play"), "010", "1.0", "off", "é"
    assert read_bindings(path) == (Binding(gesture="no", run=run),)
    path.write_bytes(text.replace("1", "2", 1).encode(encoding))
    with pytest.raises(UsageError, match="newer gesturedata"):
        read_bindings(path)


@pytest.mark.parametrize(
    ("shown", "command", "times"),
    [("brightness", "brightnessctl --quiet --class=backlight set 5%+", 11), ("volume", "wpctl", 0)],
)
def test_a_dry_run_of_the_television_needs_no_programs(
    shown, command, times, swipe_video, capfd, monkeypatch
):
    monkeypatch.setenv("PATH", "")
    model = SquareDetector((shown, *{"volume", "pointer", "brightness"} - {shown}))
    report = gesturedata.live(
        model, swipe_video, every_frame=True, bindings="television", dry_run=True
    )
    said = capfd.readouterr().err
    assert "not installed: wpctl, xdotool, brightnessctl" in said
    assert said.count(f"Would run: {command}") == report.commands == times

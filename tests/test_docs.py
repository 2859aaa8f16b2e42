"""The manual's examples run, its commands parse and its links lead somewhere.

The README's "On your own videos" and the tutorial are run block by block, as their Markdown has
them, on tiny synthetic clips. Commands go through the real command line, in this process, so that
torch loads once. The only substitutions:

- `train` is cut short, and a YOLO design starts from scratch on small pictures.
- A video stands in for the camera, and is taken frame by frame.
- `curate` is only parsed; tests/curation starts it.
"""

import json
import re
import shlex
from functools import cache, partial
from itertools import pairwise, takewhile
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest
from markdown_it import MarkdownIt
from typer.main import get_command
from typer.testing import CliRunner

import gesturedata
from gesturedata import synthetic
from gesturedata.cli.commands import app
from gesturetrain.runs import read_run

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))

SHELLS = {"sh", "bash", "shell", ""}
CAMERA = "camera.mp4"
SHOWN = ["fist", "palm"]
SHORT_QUICK = ["--epochs", "30", "--batch", "16", "--workers", "1"]
SHORT_YOLO = ["--epochs", "1", "--imgsz", "64", "--weights", "none", "--workers", "1"]


@cache
def tokens_of(page):
    return MarkdownIt("commonmark").enable("table").parse(page.read_text(encoding="utf-8"))


def headings(tokens):
    """Each heading's place among the tokens, and its text."""
    return [
        (place, "".join(part.content for part in inline.children))
        for place, (token, inline) in enumerate(pairwise(tokens))
        if token.type == "heading_open"
    ]


def blocks(page, section=None):
    tokens = tokens_of(page)
    if section:
        start = next(place for place, text in headings(tokens) if text == section)
        tokens = takewhile(lambda token: token.type != "heading_open", tokens[start + 1 :])
    return [token for token in tokens if token.type == "fence"]


def shell_lines(block):
    """The words of each line, with operators such as `>` as words of their own."""
    for line in block.content.replace("\\\n", " ").splitlines():
        lexer = shlex.shlex(line, posix=True, punctuation_chars=True)
        lexer.whitespace_split = True
        if words := list(lexer):
            yield words


def calls(page):
    """The arguments of each `gesturedata` in a page's shell blocks."""
    return [
        list(takewhile(lambda word: word.strip("<>|&;"), words[place + 1 :]))
        for block in blocks(page)
        if block.info in SHELLS
        for words in shell_lines(block)
        for place, word in enumerate(words)
        if word == "gesturedata"
        and (place == 0 or re.fullmatch(r"\w+=.*|[|&;]+", words[place - 1]))
    ]


def disarmed(command):
    command.callback = None
    for subcommand in getattr(command, "commands", {}).values():
        disarmed(subcommand)
    return command


@pytest.fixture(scope="module")
def parse():
    """The real command line with no work behind it. It raises on wrong usage."""
    return partial(disarmed(get_command(app)).main, standalone_mode=False)


@each_page
def test_commands_parse(page, parse):
    for arguments in calls(page):
        print("gesturedata", *arguments)
        assert not parse(arguments)


@pytest.mark.parametrize("wrong", ["trian", "train --modle quick", "deploy x", "classes rename x"])
def test_a_wrong_command_is_caught(wrong, parse, tmp_path):
    page = tmp_path / "page.md"
    page.write_text(f"```sh\nX=1 gesturedata \\\n {wrong} > out  # it's wrong\n```\n")
    assert calls(page) == [wrong.split()]
    with pytest.raises(Exception, match=r"(?i)no such|missing"):
        parse(wrong.split())


def anchors(page):
    """As GitHub makes them, a repeated heading being numbered."""
    slugs = [
        re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-")
        for _, text in headings(tokens_of(page))
    ]
    repeats = (slugs[:place].count(slug) for place, slug in enumerate(slugs))
    return {f"{slug}-{n}" if n else slug for slug, n in zip(slugs, repeats, strict=True)}


def broken_links(page):
    for token in tokens_of(page):
        for part in token.children or []:
            link = part.attrGet("href") or part.attrGet("src")
            if not link or (address := urlsplit(link)).scheme:
                continue
            target = page.parent / unquote(address.path) if address.path else page
            anchor = unquote(address.fragment)
            if not target.exists() or (anchor and anchor not in anchors(target)):
                yield link


@each_page
def test_links_resolve(page):
    assert list(broken_links(page)) == []


def test_a_broken_link_is_caught(tmp_path):
    page = tmp_path / "page.md"
    page.write_text(
        "# The `x`, then\n\n[a](#the-x-then) [b](page.md#gone) ![c](gone.jpg)\n\n"
        "| d |\n|---|\n| [e](gone.md) |\n"
    )
    assert list(broken_links(page)) == ["page.md#gone", "gone.jpg", "gone.md"]


def film(path, script, person):
    scene = synthetic.Scene(person=person, room=person, size=(256, 192), hand_width=0.3)
    camera = synthetic.Camera(shake=0.01, sway=0.1)
    frames = synthetic.clip(script, scene, camera, fps=10, seed=person)
    path.parent.mkdir(parents=True, exist_ok=True)
    synthetic.write_video(path, (frame.pixels for frame in frames), fps=10)


@pytest.fixture
def home(tmp_path, monkeypatch, hand_model):
    """The folder of a reader who has filmed, and has set up no workspace."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("GESTUREDATA_WORKSPACE")
    for person, name in enumerate(["anna", "ben", "cleo", "dev", "eli"]):
        folder = tmp_path / ("more-videos" if name == "eli" else "videos")
        for pose in SHOWN:
            film(folder / pose / f"{name}_1.mp4", [(pose, 1.0)], person)
    film(tmp_path / CAMERA, [(pose, 1.0) for pose in SHOWN], person=0)

    real_live = gesturedata.live
    monkeypatch.setattr(
        gesturedata,
        "live",
        lambda model, source=CAMERA, **options: real_live(
            model, source, **options | {"every_frame": True}
        ),
    )
    return tmp_path


def substituted(arguments):
    if arguments[0] == "train":
        return [*arguments, *(SHORT_QUICK if "quick" in arguments else SHORT_YOLO)]
    if arguments[0] == "live":
        return [*arguments, "--source", CAMERA, "--every-frame"]
    return arguments


def follow(page_blocks, capfd):
    """Do as the blocks say. Returns each `live`'s result, and what the Python blocks printed."""
    lives, printed = [], ""
    for block in page_blocks:
        if block.info == "python":
            capfd.readouterr()
            exec(block.content, {})
            printed += capfd.readouterr().out
        elif block.info == "yaml":
            Path(block.content.splitlines()[0].removeprefix("# ")).write_text(block.content)
        elif block.info != "text":
            assert block.info in SHELLS
            for program, *arguments in shell_lines(block):
                assert program == "gesturedata"
                if arguments[0] == "curate":
                    continue
                result = CliRunner().invoke(app, substituted(arguments), catch_exceptions=False)
                assert result.exit_code == 0, (arguments, result.output)
                if arguments[0] == "live":
                    lives.append(result)
    if read_run(Path("gesture-workspace/runs/quick-1")).start.weights is None:
        pytest.skip("the ImageNet weights could not be downloaded, so the events mean nothing")
    return lives, printed


def started(result):
    events = map(json.loads, result.stdout.splitlines())
    return {event["gesture"] for event in events if event["event"] == "start"}


def test_the_readme_goes_from_clips_to_events(home, capfd):
    lives, _ = follow(blocks(ROOT / "README.md", "On your own videos"), capfd)
    assert [started(result) for result in lives] == [set(SHOWN)]
    assert (home / "gesture-workspace/runs/quick-1/evaluation-test.html").is_file()


def test_the_tutorial_goes_from_clips_to_commands(home, capfd):
    tutorial = ROOT / "docs/tutorial.md"
    lives, printed = follow(blocks(tutorial), capfd)
    assert [started(result) for result in lives] == [set(SHOWN)] * 2
    assert (home / "fist-was-here").is_file()
    assert {line.split()[0] for line in printed.splitlines()} == set(SHOWN)
    named = re.findall(r"`(gesture-workspace/.+?)`", tutorial.read_text(encoding="utf-8"))
    assert named
    assert [path for path in named if not (home / path).exists()] == []

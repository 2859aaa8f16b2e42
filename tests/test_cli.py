import os
import pty
import subprocess
import sys
from contextlib import suppress

import pytest

import gesturedata
from tests.footage import changing_video, labelled_photos

# Reports what the program has imported, and fails it on any attempt to use the network.
WATCHED = """
import atexit, os, sys
def watch(event, details):
    if event in ("socket.connect", "socket.getaddrinfo", "socket.sendto", "socket.gethostbyname"):
        os.write(2, f"{event} {details}".encode())
        os._exit(99)
sys.addaudithook(watch)
atexit.register(lambda: print(*{name.split(".")[0] for name in sys.modules}))
from gesturedata.cli import main
main()
"""


def modules_loaded_by(tmp_path, *arguments):
    """In a child that inherits no switch from the test run."""
    environment = {"PATH": os.environ["PATH"], "HOME": str(tmp_path / "home")}
    command = [sys.executable, "-c", WATCHED, *arguments]
    result = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path, env=environment)
    assert result.returncode == 0, result.stderr
    return set(result.stdout.split())


def test_help_loads_nothing_heavy(tmp_path):
    assert not modules_loaded_by(tmp_path, "--help") & {"numpy", "cv2", "av", "PIL", "sqlite3"}


def test_data_commands_use_no_network_no_framework_and_nothing_of_the_users(tmp_path):
    changing_video(tmp_path / "videos/a.mp4")
    labelled_photos(tmp_path / "photos", 10)
    for command in ("ingest videos", "import photos", "dedupe", "split", "augment", "export out"):
        loaded = modules_loaded_by(tmp_path, *command.split())
        assert not loaded & {"torch", "ultralytics", "fiftyone"}, command
    assert not (tmp_path / "home").exists()
    assert (tmp_path / "gesture-workspace/catalog.sqlite").exists()


def test_every_command_is_a_python_function(cli):
    listing = cli("--help").stdout.partition("Commands:\n")[2]
    commands = [line.split()[0] for line in listing.splitlines()]
    renamed = {"run": "run_pipeline", "import": "import_annotations", "list": "list_images"}
    assert len(commands) > 10
    assert all(callable(getattr(gesturedata, renamed.get(name, name))) for name in commands)


@pytest.mark.parametrize("arguments", [["nonsense"], ["ingest"], ["split", "--ratios", "x"]])
def test_wrong_usage_is_status_2(cli, arguments):
    assert cli(*arguments, status=2).stdout == ""


def test_shell_completion(cli):
    asking = {"_GESTUREDATA_COMPLETE": "complete_bash", "COMP_CWORD": "1"}
    result = cli(env={**os.environ, **asking, "COMP_WORDS": "gesturedata ing"})
    assert result.stdout.split() == ["ingest"]


def test_the_next_command_names_the_workspace(cli):
    assert cli("-w", "my work", "status").stderr.endswith(
        "gesturedata -w 'my work' ingest videos/\n"
    )


def test_a_terminal_shows_a_progress_bar(tmp_path):
    ours, theirs = pty.openpty()
    command = [sys.executable, "-m", "gesturedata", "ingest", changing_video(tmp_path / "a.mp4")]
    shown = b""
    with subprocess.Popen(command, stderr=theirs, env={**os.environ, "TERM": "xterm"}):
        os.close(theirs)
        with suppress(OSError):
            while part := os.read(ours, 4096):
                shown += part
    os.close(ours)
    assert b"Decoding" in shown and b"%" in shown


def test_a_reader_that_stops_early_is_no_error(tmp_path):
    labelled_photos(tmp_path / "photos", 200)
    gesturedata.import_annotations(tmp_path / "photos")
    pipe = '"$0" -m gesturedata list --json | head -c 1'
    result = subprocess.run(["sh", "-c", pipe, sys.executable], capture_output=True, text=True)
    assert (result.stdout, result.stderr) == ("{", "")

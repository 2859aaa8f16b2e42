"""Starting a `quick` run, or taking it up again, and training it to its end."""

from importlib.metadata import version
from pathlib import Path

import torch
from msgspec.structs import replace

from gesturedata.errors import GestureDataError, Problem
from gesturedata.files import StrPath, write_whole
from gesturedata.progress import say
from gesturedata.runtime.hand_model import find_hand_model, raw_network
from gesturedata.runtime.hands import hand_network
from gesturetrain.beginning import announce, new_run
from gesturetrain.dataset import Dataset
from gesturetrain.hardware import choose_device, keep_freed_memory, thread_count
from gesturetrain.quick.batches import Batches
from gesturetrain.quick.loop import Loop
from gesturetrain.quick.patches import at_most, gather
from gesturetrain.quick.weights import HANDS_NAME, new_network, start_from, with_no_gesture
from gesturetrain.runs import CHECKPOINT_NAME, Run, read_run, write_run
from gesturetrain.settings import NOT_FOR_QUICK, Request, quick_settings_for

MOST_IMAGES = 20_000
"""Their hands are held in memory."""


def fit_quick(
    folder: Path,
    request: Request,
    dataset: Dataset,
    hand_model: StrPath | None,
    asked_device: str | int | None,
    workers: int | None,
) -> tuple[Run, list[Problem]]:
    """Also gives the training images that could not be read."""
    device, threads = choose_device(asked_device).partition(",")[0], thread_count(workers)
    torch.set_num_threads(threads)
    keep_freed_memory()
    own_hands = folder / HANDS_NAME
    hand_file = find_hand_model(own_hands if own_hands.exists() else hand_model)
    dataset = _as_learnt(dataset, request.seed)
    settings = quick_settings_for(request, len(dataset.train), len(dataset.classes.names))
    torch.manual_seed(request.seed)
    network = new_network(dataset.classes.names, settings.crop)
    if (folder / CHECKPOINT_NAME).exists():
        run = replace(read_run(folder), device=device)
    else:
        start = start_from(network, request.weights)
        libraries = {name: version(name) for name in ("timm", "onnxruntime")}
        run = new_run(folder, request, settings, dataset, start, device, libraries)
    write_run(folder, run)
    write_whole(own_hands, hand_file.read_bytes())
    if unused := request.changes.keys() & NOT_FOR_QUICK:
        say(f"quick has no use for {', '.join(sorted(unused))}.")
    announce(run, folder, threads)
    hands = hand_network(raw_network(own_hands), 1)
    problems: list[Problem] = []
    patches = gather(dataset.train, hands, run.settings.crop, threads, problems)
    if not any(patch.label for patch in patches):
        raise GestureDataError(f"no training image can be read. The first is {problems[0]}")
    batches = Batches(patches, dataset.classes, run.settings, request.seed)
    Loop(folder, run, network, hands, dataset.val, threads).train(batches)
    return read_run(folder), problems


def _as_learnt(dataset: Dataset, seed: int) -> Dataset:
    if len(dataset.train) > MOST_IMAGES:
        say(f"quick learns from {MOST_IMAGES:,} of the {len(dataset.train):,} training images.")
    classes = replace(dataset.classes, names=with_no_gesture(dataset.classes.names))
    return replace(dataset, classes=classes, train=at_most(dataset.train, MOST_IMAGES, seed))

"""The files of a `quick` run, and the ImageNet weights that it starts from."""

from contextlib import suppress
from pathlib import Path

import torch
from huggingface_hub import hf_hub_download
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor

from gesturedata.errors import GestureDataError
from gesturedata.progress import say
from gesturedata.records import NO_GESTURE, class_key
from gesturetrain.checkpoints import read_weights
from gesturetrain.quick.network import BACKBONE, CropNetwork
from gesturetrain.runs import WEIGHTS_NAME, Start

HANDS_NAME = "weights/hand_detector.onnx"
"""The run's own copy, so that it predicts with no download."""
_REPOSITORY, _FILE = f"timm/{BACKBONE}", "model.safetensors"
_BACKBONE_PARTS = ("conv_stem.", "bn1.", "blocks.")


def with_no_gesture(classes: tuple[str, ...]) -> tuple[str, ...]:
    return classes if NO_GESTURE in map(class_key, classes) else (*classes, NO_GESTURE)


def new_network(classes: tuple[str, ...], crop: int) -> CropNetwork:
    return CropNetwork(len(classes), list(map(class_key, classes)).index(NO_GESTURE), crop)


def start_from(network: CropNetwork, weights: str | None) -> Start:
    """Fill the backbone from a file, a run, or unasked from timm's. The heads start anew."""
    path = _imagenet_weights() if weights is None else None if weights == "none" else Path(weights)
    if path is None:
        return Start()
    path = path / WEIGHTS_NAME if path.is_dir() else path
    theirs = _tensors_in(path)
    own = {n: t for n, t in network.state_dict().items() if n.startswith(_BACKBONE_PARTS)}
    if any(name not in theirs or theirs[name].shape != own[name].shape for name in own):
        raise GestureDataError(f"{path} holds neither a `quick` model nor timm's {BACKBONE}")
    network.load_state_dict({name: theirs[name] for name in own}, strict=False)
    sizes = {name: parameter.numel() for name, parameter in network.named_parameters()}
    share = sum(sizes.get(name, 0) for name in own) / sum(sizes.values())
    say(f"Starting from {path if weights else f'the ImageNet weights {_REPOSITORY}'}.")
    return Start(str(path), share)


def load_network(folder: Path, classes: tuple[str, ...], crop: int) -> CropNetwork:
    network, path = new_network(classes, crop), folder / WEIGHTS_NAME
    try:
        network.load_state_dict(read_weights(path).tensors)
    except RuntimeError as error:
        raise GestureDataError(f"{path} does not hold this run's quick") from error
    return network.eval().requires_grad_(False).to(memory_format=torch.channels_last)


def _tensors_in(path: Path) -> dict[str, Tensor]:
    if path.suffix != ".safetensors":
        return read_weights(path).tensors
    try:
        return load_file(path)
    except SafetensorError as error:
        raise GestureDataError(f"{path} is damaged, or is not a file of weights") from error


def _imagenet_weights() -> Path | None:
    """From Hugging Face's cache, so that only the first run uses the network."""
    with suppress(FileNotFoundError):
        return Path(hf_hub_download(_REPOSITORY, _FILE, local_files_only=True))
    say(f"Downloading {_REPOSITORY} (22 MB) from Hugging Face (`--weights none` skips this) ...")
    try:
        return Path(hf_hub_download(_REPOSITORY, _FILE, token=False))
    except Exception as error:  # The client passes on the errors of its own HTTP library.
        say(f"The download failed ({type(error).__name__}), so training starts from scratch.")
    say(f"For a much better model, fetch its {_FILE} elsewhere and name that with `--weights`.")
    return None

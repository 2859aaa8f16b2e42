"""What the names of a dataset's folders and files say: a split, a kind of content, or more."""

import os
import re
import unicodedata
from functools import lru_cache

from gesturedata.records import SPLITS, Split

SPLIT_WORDS: dict[str, Split] = {
    "train": "train",
    "training": "train",
    "trainval": "train",
    "val": "val",
    "valid": "val",
    "validation": "val",
    "test": "test",
    "testing": "test",
}
_CONTENT = re.compile(
    r"(jpeg|png)?images?|imgs?|photos|pictures|pics|frames|jpe?g|png|labels?|anns?|annos?"
    r"|annots?|annotations?|xmls?|txts?|jsons?|imagesets"
)
_SPLIT_HINT = re.compile("train|val|test", re.IGNORECASE)
_FILLER = re.compile(r"data|dataset|set|main|obj|yolo|voc|pascal|coco|createml|hagrid|instances")


def name_key(name: str) -> str:
    """Equal for names that macOS or Windows would take as one."""
    return name.lower() if name.isascii() else unicodedata.normalize("NFC", name).casefold()


def _words(name: str) -> list[str]:
    return re.findall(r"[^\W\d_]+", name.lower().replace("train_val", "trainval"))


@lru_cache(maxsize=4096)
def meaning_of(folder_name: str) -> str:
    """The split that a folder's name gives, or "" if it is like `labels`, or else the name."""
    telling = [
        w for w in _words(folder_name) if not (_CONTENT.fullmatch(w) or _FILLER.fullmatch(w))
    ]
    # A year is part of `train2017`, while `test1` and `images2` are one of several.
    if not re.search(r"\d", re.sub(r"(?<=[a-z])20\d\d$", "", folder_name)):
        if not telling:
            return ""
        if len(telling) == 1 and telling[0] in SPLIT_WORDS:
            return SPLIT_WORDS[telling[0]]
    return name_key(folder_name)


def is_generic(folder_name: str) -> bool:
    return not meaning_of(folder_name)


def names_content(folder_name: str) -> bool:
    """Whether the name is like `images` or `ann_test`: one part of a dataset."""
    return meaning_of(folder_name) in ("", *SPLITS) and any(
        map(_CONTENT.fullmatch, _words(folder_name))
    )


@lru_cache(maxsize=4096)
def meanings_of(relative_folder: str) -> frozenset[str]:
    """What sets a folder apart: `labels/train/fist` and `train/images/fist` give the same."""
    return frozenset(map(meaning_of, re.split(r"[\\/]", relative_folder))) - {""}


def split_among(meanings: frozenset[str]) -> Split | None:
    """Of `train/val`, the part carved out of training."""
    return next((split for split in SPLITS[::-1] if split in meanings), None)


def split_in_file_name(stem: str) -> Split | None:
    """The split in a name such as `instances_val2017` or `hands-train`."""
    found = {SPLIT_WORDS[word] for word in _words(stem) if word in SPLIT_WORDS}
    return found.pop() if len(found) == 1 else None


def split_listed_in(file_name: str) -> Split | None:
    """The split whose images a file such as `train.txt` lists."""
    if file_name.endswith(".txt") and _SPLIT_HINT.search(file_name):
        return SPLIT_WORDS.get(meaning_of(file_name.removesuffix(".txt")))
    return None


def enclosing_folders(folder: str) -> list[str]:
    """`folder`, then its parents up to the dataset that it is part of, as `labels/train` is."""
    folders = [folder]
    while len(folders) < 4 and _is_part(folders[-1]):
        folders.append(os.path.dirname(folders[-1]))
    return folders


def subfolders(folder: str) -> list[str]:
    try:
        with os.scandir(folder) as entries:
            return sorted(entry.name for entry in entries if entry.is_dir())
    except OSError:
        return []


def _is_part(folder: str) -> bool:
    parent, name = os.path.split(folder)
    if names_content(name):
        return True
    # On its own, a folder called `test` is as likely somebody's first try.
    return meaning_of(name) in SPLITS and (
        names_content(os.path.basename(parent))
        or len({meaning_of(other) for other in subfolders(parent)} & set(SPLITS)) > 1
    )

"""What a file's name and folders say about its gesture and person."""

import os
import re
from functools import lru_cache

from msgspec import Struct

from gesturedata.errors import UsageError
from gesturedata.records import Sample, class_key, tidy_class_name


def _any_of(words: str) -> frozenset[str]:
    return frozenset(words.split())


_MEDIA_FOLDERS = _any_of("clips footage gestures images photos recordings signs videos")
_COLLECTIONS = _MEDIA_FOLDERS | _any_of(
    "clip data dataset datasets frame frames image img imgs jpegimages media movies photo pic pics"
    " picture pictures recording video vids voc yolo"
)
_PLACES = _COLLECTIONS | _any_of(
    "camera dcim desktop documents downloads folder in input my new phone raw roll session source"
    " sources src take test tmp train unlabeled unlabelled val valid validation webcam"
)
_EMPTY_WORDS = _PLACES | _any_of(
    "am at burst capture cimg copy dji dsc dscf dscn gh gopr gx hand hdr jpeg jpg mov mp mvi mvimg"
    " final movie on pm png pro pxl rpreplay"
    " screen screenshot shot trim ts untitled vid wa whatsapp win"
)
_CIRCUMSTANCES = _any_of(
    "back bedroom both bright close dark day dim far fast front garden home indoor indoors inside"
    " kitchen lab left light near night of office outdoor outdoors outside right room side slow"
)
_COMMON_GESTURES = _any_of(
    "call dislike fist five four grab hello like mute ok okay one palm paper peace pinch point rock"
    " scissors stop swipe three thumb thumbs two victory wave zero"
)

_WORD = re.compile(r"[^\s\d_.,()\[\]+#-]+")
# UUIDs and digests, Roboflow's mark, the letter in `C0001` or `IMG_E4821`, and ISO times.
_SERIAL = re.compile(
    r"(?i)(?<![a-z\d])(?:(?:[\da-f]{8}(?:-[\da-f]{4}){3}-)?[\da-f]{12,}|[a-z]\d{4,})"
    r"|\.rf\.|\dT\d[\d:.-]*Z?"
)
_NUMBERED_PERSON = re.compile(
    r"(?i)(?<![^\W_])(?:[psu]|(?:person|participant|subject|signer|user|volunteer)[ _-]?)"
    r"(?:\d{1,3}|(?<=[ _-])[a-z])(?![^\W_])"
)
_CAMERA_FOLDER = re.compile(r"\d{3}[A-Z_]{5}|[\d ._-]{4,}")
_TAKE_NUMBER = re.compile(r"(?i)[ _.-]+(?:(?:take|clip|video|frame)[ _-]?)?\d+$| *\(\d+\)$")


class Names(Struct, frozen=True):
    gesture: str | None = None
    person: str | None = None


class Namer:
    """Given names come first, then a pattern such as `{gesture}/{person}_*`, else the defaults."""

    def __init__(
        self, pattern: str | None = None, gesture: str | None = None, person: str | None = None
    ) -> None:
        self._pattern = None if pattern is None else _compile(pattern)
        self._given = _tidy(gesture, person)

    def names(self, path: str, root: str) -> Names:
        """For a new file. `root` is the path that the user gave: the file or a folder above it."""
        return self.corrected(Names() if self._pattern else guess_names(path, root), path, root)

    def corrected(self, names: Names, path: str, root: str, moved_from: str | None = None) -> Names:
        """For a file that has names. A guess replaces one only if a move has changed that guess."""
        if self._pattern:
            names = _match(self._pattern, path) or names
        elif moved_from:
            depth = path.count(os.sep) - root.count(os.sep)
            old = guess_names(moved_from, moved_from.rsplit(os.sep, depth)[0])
            new = guess_names(path, root)
            names = Names(
                new.gesture if new.gesture != old.gesture else names.gesture,
                new.person if new.person != old.person else names.person,
            )
        return Names(self._given.gesture or names.gesture, self._given.person or names.person)


def person_of(sample: Sample, namer: Namer | None) -> str | None:
    """Whom an imported image's labels name, or else its path."""
    return sample.person or (namer.names(sample.path, sample.path).person if namer else None)


def _tidy(gesture: str | None, person: str | None) -> Names:
    return Names(tidy_class_name(gesture or "") or None, class_key(person or "") or None)


def _match(expression: re.Pattern[str], path: str) -> Names | None:
    path = path.replace(os.sep, "/")
    found = expression.search(os.path.splitext(path)[0]) or expression.search(path)
    return (
        _tidy(found.groupdict().get("gesture"), found.groupdict().get("person")) if found else None
    )


def _compile(pattern: str) -> re.Pattern[str]:
    fields = re.findall(r"\{([^{}]*)\}", pattern)
    if sorted(fields) not in (["gesture"], ["person"], ["gesture", "person"]):
        raise UsageError(
            f"a pattern holds {{gesture}}, {{person}} or both, once each, as in"
            f" '{{gesture}}/{{person}}_*'; {pattern!r} does not"
        )
    expression = re.escape(pattern).replace(r"\*", "[^/]*")
    return re.compile("/" + re.sub(r"\\\{(\w+)\\\}", r"(?P<\1>[^/]+?)", expression) + "$", re.I)


def guess_names(path: str, root: str) -> Names:
    """The default rules, as docs/ingest.md lists them."""
    folder, name = os.path.split(path)
    stem = os.path.splitext(name)[0]
    folders, bare_root = _named_folders(folder, folder if root == path else root)
    words = meaningful_words(stem)
    if bare_root and not (words and (_is_gesture(stem) or not _TAKE_NUMBER.search(stem))):
        folders = (bare_root,)

    gestures = [name for name in folders if _is_gesture(name)]
    if not gestures and not _is_gesture(stem):
        gestures = [name for name in folders if not _NUMBERED_PERSON.fullmatch(name)]
    if gestures:
        gesture = gestures[0]
    else:
        rest = _NUMBERED_PERSON.sub("", stem).strip(" _-")
        gesture = _without_take_numbers(rest) if meaningful_words(rest) else ""
    places = [*(name for name in folders if name != gesture), stem]
    people = {person for name in places if (person := _person_in(name, gesture))}
    # With two candidates, an unknown person is safer than a wrong one.
    return _tidy(gesture, people.pop() if len(people) == 1 else None)


def meaningful_words(name: str) -> list[str]:
    """A name's words, less those that cameras, phones and export tools write."""
    words = _WORD.findall(_SERIAL.sub(" ", name))
    return [word for word in map(class_key, words) if word not in _EMPTY_WORDS]


def _is_gesture(name: str) -> bool:
    return next(iter(meaningful_words(name)), None) in _COMMON_GESTURES


@lru_cache(maxsize=256)
def _named_folders(folder: str, root: str) -> tuple[tuple[str, ...], str | None]:
    """The folders that name something, and the root's name if it may or may not."""
    above, root_name = os.path.split(root)
    named = tuple(filter(None, map(_folder_name, folder[len(root) :].split(os.sep))))
    if not (name := _folder_name(root_name)):
        return named, None
    in_media_folder = os.path.basename(above).casefold() in _MEDIA_FOLDERS
    if _is_gesture(name) or (in_media_folder and not named):
        return (name, *named), None
    return named, None if named else name


def _folder_name(name: str) -> str | None:
    words = [word.casefold() for word in _WORD.findall(name)]
    if _CAMERA_FOLDER.fullmatch(name) or _SERIAL.fullmatch(name):
        return None
    if words and words[-1] in _COLLECTIONS:  # `fist_videos` names a gesture, `sign-clips` none.
        return name[: name.casefold().rindex(words[-1])].strip(" _-") if _is_gesture(name) else None
    return None if words and _PLACES.issuperset(words) else name


def _without_take_numbers(stem: str) -> str:
    while (shorter := _TAKE_NUMBER.sub("", stem)) != stem:
        stem = shorter
    return stem


def _person_in(name: str, gesture: str) -> str | None:
    """Only the first word: `anna_kitchen` and `anna_garden` must be one person."""
    if numbered := _NUMBERED_PERSON.search(name):
        return class_key(numbered[0])
    of_gesture = meaningful_words(gesture)
    nobody = {*of_gesture, "".join(of_gesture), *_CIRCUMSTANCES}
    return next((word for word in meaningful_words(name) if word not in nobody), None)

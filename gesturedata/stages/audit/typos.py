"""Class names that look like misspellings of others."""

import re
from collections.abc import Iterator
from itertools import combinations

from rapidfuzz.distance import OSA

from gesturedata.records import class_key
from gesturedata.stages.audit.findings import Found, singly
from gesturedata.stages.audit.subject import Subject

_RARE = 0.25  # A typo has at most this share of the boxes of the class that was meant.
_LONG_WORD = 8
_MOST_CLASSES = 2000


def _words(name: str) -> list[str]:
    return re.findall(r"[^\W\d_]+|\d+", class_key(name))


def _differ_in_punctuation(first: str, second: str) -> bool:
    """`thumbs_up` and `thumbs up` do; `1-2` and `12`, or `vol+` and `vol-`, do not."""
    joined = [
        re.sub(r"(?<=\D)[ _.-]+(?=\w)|[ _.,;]+$", "", class_key(it)) for it in (first, second)
    ]
    return joined[0] == joined[1]


def look_alike(first: str, second: str) -> bool:
    """Whether a slip of the keys separates them. Numbers and single letters tell classes apart."""
    ours, theirs = _words(first), _words(second)
    if len(ours) != len(theirs):
        ours, theirs = ["".join(ours)], ["".join(theirs)]
    differing = [(a, b) for a, b in zip(ours, theirs, strict=True) if a != b]
    if len(differing) != 1:
        return False
    short, long = sorted(differing[0], key=len)
    if len(short) < 3 or re.findall(r"\d+", short) != re.findall(r"\d+", long):
        return False
    if len(long) == 3 and sorted(short) != sorted(long):  # `eat` and `hat` are two words.
        return False
    # In a long word two slips are likelier than chance, unless they are a prefix such as `un`.
    slips = 2 if len(short) >= _LONG_WORD and short[:2] == long[:2] else 1
    return bool(OSA.distance(short, long) <= slips)


def typos(subject: Subject) -> Iterator[Found]:
    counts = subject.classes
    names = sorted(counts, key=lambda name: counts[name])[:_MOST_CLASSES]
    for rare, common in combinations(names, 2):
        certain = _differ_in_punctuation(rare, common)
        if not (certain or look_alike(rare, common)):
            continue
        certain |= 0 < counts[rare] <= _RARE * counts[common]
        rows = (row for row in subject.rows if any(box.label == rare for box in row.boxes or ()))
        yield Found(
            "typo",
            "error" if certain else "warning",
            f'"{rare}" ({counts[rare]:,}) looks like a typo of "{common}" ({counts[common]:,})',
            "If it is, `gesturedata classes merge` joins them.",
            singly(rows),
        )

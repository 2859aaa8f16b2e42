"""Numbers and names as they read in a sentence."""

from collections.abc import Iterable


def count(number: int, noun: str, plural: str | None = None) -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def listed(names: Iterable[str], most: int = 8) -> str:
    names = list(names)
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more


def suggestion(wrong: str, known: Iterable[str]) -> str:
    """The end of a message about an unknown name: the nearest right one, or else all of them."""
    from rapidfuzz import fuzz, process, utils

    names = list(known)
    for scorer, cutoff in ((fuzz.ratio, 65), (fuzz.partial_ratio, 85)):
        if near := process.extractOne(
            wrong, names, scorer=scorer, processor=utils.default_process, score_cutoff=cutoff
        ):
            return f"did you mean {near[0]}?"
    return f"choose from {', '.join(names)}"

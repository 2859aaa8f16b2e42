"""The names of an export's files."""

import re
import unicodedata
from collections.abc import Iterable, Iterator

from gesturedata.formats.folder_names import name_key
from gesturedata.formats.pairing import stem_of
from gesturedata.records import Sample

_UNSAFE = re.compile(r'[\x00-\x1f\x7f-\x9f<>:"/\\|?*\u2028\u2029\ud800-\udfff\ufeff\ufffe\uffff]+')
# Names that Windows reserves, and those that a reader would take for a class list or manifest.
_RESERVED = {"con", "prn", "aux", "nul", "classes", "labels", "labelmap", "manifest"}
_MAX_STEM_BYTES = 200

Named = tuple[str, Sample]
"""A sample and the stem of its files."""


def with_stems(samples: Iterable[Sample]) -> Iterator[Named]:
    """Give each sample a stem that any disk accepts and tells from all the others."""
    uses = dict.fromkeys(_RESERVED, 1)
    for sample in samples:
        stem = _UNSAFE.sub("_", sample.name or stem_of(sample.path)).lstrip(". ").rstrip()
        if len(stem) > _MAX_STEM_BYTES or not stem.isascii():
            encoded = unicodedata.normalize("NFC", stem).encode()
            stem = encoded[:_MAX_STEM_BYTES].decode(errors="ignore").rstrip()
        stem = wanted = stem or "image"
        key = first_key = name_key(stem)
        while key in uses:
            uses[first_key] += 1
            stem = f"{wanted}_{uses[first_key]}"
            key = name_key(stem)
        uses[key] = 1
        yield stem, sample

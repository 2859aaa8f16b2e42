"""Writing one image and its label file, which gives its entry in the manifest."""

from collections.abc import Mapping

from gesturedata.errors import BadInput, Problem
from gesturedata.formats.layouts import image_folder, label_file, label_text
from gesturedata.formats.manifest import ManifestImage, Pictures, short_digest
from gesturedata.formats.options import Layout
from gesturedata.formats.pictures import Picture, load_picture, place_picture, write_new
from gesturedata.formats.stems import Named


def write_image(
    root: str, layout: Layout, pictures: Pictures, ids: Mapping[str, int], named: Named
) -> tuple[Named, ManifestImage | Problem, str]:
    """A fault in the source is a problem; a fault in writing, such as a full disk, ends it all."""
    stem, sample = named
    if pictures == "none":
        picture = Picture("." + sample.path.rpartition(".")[2], "")
    else:
        try:
            picture = load_picture(sample, link=pictures == "linked")
        except (BadInput, OSError) as error:
            return named, Problem.of(sample.path, error), ""
    file = image_folder(layout, sample.split) + stem + picture.suffix
    if pictures != "none":
        place_picture(picture, sample.path, root + file)
    label_digest = None
    if (text := label_text(layout, sample, stem + picture.suffix, ids)) is not None:
        content = text.encode()
        write_new(root + label_file(layout, sample.split, stem), content)
        label_digest = short_digest(content)
    boxes = sample.boxes or ()
    origins = tuple([box.origin for box in boxes])
    scores = tuple([box.score for box in boxes])
    plain = origins.count("imported") == scores.count(None) == len(boxes)
    entry = ManifestImage(
        file,
        sample.id,
        sample.split,
        sample.group,
        sample.person,
        sample.parent,
        origins,
        scores if scores.count(None) < len(boxes) else (),
        () if plain and layout != "labelimg" else boxes,
        picture.size,
        picture.digest,
        label_digest,
    )
    return named, entry, picture.identity

import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import gesturedata
from gesturedata import Box, ClassList, GestureDataError, Sample, UsageError
from gesturedata.files import digest_of
from gesturedata.formats.voc import voc_text
from gesturedata.media.images import encode_jpeg, read_rgb
from gesturedata.stages.augment import PREVIEW_NAME, refresh_copies
from gesturedata.stages.recipes import Recipe
from gesturedata.stages.transforms import BORDER_GREY, transform
from gesturedata.synthetic import POSES, Scene, still
from gesturedata.workspace import COPIES, open_workspace
from gesturedata.workspace.class_table import NEVER_MIRROR

NO_RULES = ClassList.of([])
NOTHING = {"flip": False, "brightness": 0, "contrast": 0, "noise": 0, "rotation": 0}
SIZE = (128, 96)


def extent(mask):
    x, y, width, height = cv2.boundingRect(mask.astype(np.uint8))
    return np.array([x, y, x + width, y + height])


def in_pixels(box, pixels):
    return np.multiply(box.xyxy, pixels.shape[1::-1] * 2)


def area(corners):
    return np.prod(corners[2:] - corners[:2])


def redness(pixels):
    return pixels[..., 0].astype(int) - pixels[..., 2]


@st.composite
def red_shapes(draw):
    """A red shape on grey that fills its box but for rounded corners, anywhere in the picture."""
    width, height = draw(st.integers(60, 200)), draw(st.integers(60, 200))
    left, top = draw(st.integers(0, width - 24)), draw(st.integers(0, height - 24))
    right, bottom = draw(st.integers(left + 24, width)), draw(st.integers(top + 24, height))
    radius = min(right - left, bottom - top) / 4
    y, x = np.mgrid[:height, :width] + 0.5
    outside = np.hypot(
        x - x.clip(left + radius, right - radius), y - y.clip(top + radius, bottom - radius)
    )
    pixels = np.full((height, width, 3), 110, np.uint8)
    pixels[outside <= radius] = (160, 110, 60)
    return pixels, Box(
        "a", (left / width, top / height, right / width, bottom / height), "model", 0.7
    )


recipes = st.builds(
    Recipe,
    flip=st.booleans(),
    vertical_flip=st.booleans(),
    brightness=st.floats(-0.25, 0.25),
    contrast=st.floats(-0.2, 0.2),
    rotation=st.just(0) | st.floats(-45, 45),
    noise=st.floats(0, 10),
    noise_seed=st.integers(0, 2**63),
)


@given(red_shapes(), recipes)
def test_a_box_follows_its_pixels_through_every_change(shape, recipe):
    pixels, box = shape
    changed, (moved,) = transform(pixels, [box], recipe, NO_RULES)
    red = redness(changed) > redness(changed).max() / 2
    assert changed.shape == pixels.shape
    assert in_pixels(moved, changed) == pytest.approx(
        extent(red), abs=1.2 if recipe.rotation else 1e-9
    )
    assert (moved.label, moved.origin, moved.score) == ("a", "model", 0.7)


@pytest.mark.parametrize(("degrees", "worst_cut", "mean_area"), [(10, 0.3, 1.25), (15, 0.4, 1.35)])
def test_rotated_boxes_stay_tight_and_keep_the_fingertips(degrees, worst_cut, mean_area):
    cuts, areas = [], []
    for number, pose in enumerate(POSES):
        scene = Scene(person=number, size=(480, 480), hand_width=0.4, tilt=(number % 5 - 2) * 10)
        frame = still(pose, scene)
        hand = np.full_like(frame.pixels, BORDER_GREY)
        hull = cv2.convexHull(np.rint(frame.outline - 0.5).astype(np.int32))
        cv2.fillConvexPoly(hand, hull, (255, 0, 0))
        for angle in (degrees, -degrees):
            turned, (box,) = transform(
                hand, [Box(pose, frame.box)], Recipe(rotation=angle), NO_RULES
            )
            true, drawn = extent(redness(turned) > 127), in_pixels(box, turned)
            fingertip = 0.115 * scene.hand_width * 480
            cuts.append(((true - drawn) * (-1, -1, 1, 1)).max() / fingertip)
            areas.append(area(drawn) / area(true))
    assert max(cuts) < worst_cut
    assert np.mean(areas) < mean_area


@pytest.mark.parametrize("degrees", [-45, -10, 3, 30])
def test_rotation_keeps_hands_in_the_corners_whole_and_adds_none(degrees):
    pixels = np.zeros((120, 160, 3), np.uint8)
    pixels[:30, :40] = pixels[90:, 120:] = (255, 0, 0)
    boxes = [Box("a", (0, 0, 0.25, 0.25)), Box("b", (0.75, 0.75, 1, 1))]
    turned, moved = transform(pixels, boxes, Recipe(rotation=degrees), NO_RULES)
    *_, centres = cv2.connectedComponentsWithStats((redness(turned) > 127).astype(np.uint8))
    middles = [in_pixels(box, turned).reshape(2, 2).mean(axis=0) for box in moved]
    # A hand that was cut would have its centre of mass off the middle of its box.
    assert np.sort(centres[1:], axis=0) + 0.5 == pytest.approx(np.sort(middles, axis=0), abs=0.5)
    assert (turned == BORDER_GREY).all(axis=2).any()


def test_brightness_and_contrast_are_shares_of_the_pictures_own():
    dim = np.random.default_rng(0).integers(20, 60, (96, 96, 3), dtype=np.uint8)
    darker, _ = transform(dim, [], Recipe(brightness=-0.25), NO_RULES)
    harder, _ = transform(dim, [], Recipe(contrast=0.5), NO_RULES)
    assert darker.mean() == pytest.approx(0.75 * dim.mean(), abs=1)
    assert (harder.mean(), harder.std()) == pytest.approx((dim.mean(), 1.5 * dim.std()), abs=1)


def save_photo(path, pixels, boxes):
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(encode_jpeg(pixels))
    if boxes is not None:
        sample = Sample(path=str(path), width=pixels.shape[1], height=len(pixels), boxes=boxes)
        path.with_suffix(".xml").write_text(voc_text(sample, path.name))


def import_photos(folder, names=("fist", "palm")):
    """Ten people show each gesture once, each time in another room."""
    for person in range(10):
        for number, name in enumerate(names):
            scene = Scene(person=person, room=person * 9 + number, size=SIZE, centre=(0.35, 0.7))
            frame = still(name if name in POSES else "one", scene)
            save_photo(folder / f"p{person}_{name}.jpg", frame.pixels, [Box(name, frame.box)])
    gesturedata.import_annotations(folder, pattern="{person}_*")


def import_one(folder, pixels):
    save_photo(folder / "photo.jpg", pixels, [Box("fist", (0, 0, 1, 1))])
    gesturedata.import_annotations(folder)


def copies_in(workspace):
    """Each copy with its parent, after checking that the files are exactly those of the rows."""
    with open_workspace(workspace) as opened:
        pairs = [(copy, opened.row(copy.parent)) for copy in opened.rows(COPIES)]
    files = {path: digest_of(path.read_bytes()) for path in workspace.glob("media/copies/*")}
    assert files == {workspace / copy.stored: copy.digest for copy, _ in pairs}
    return pairs


@pytest.fixture
def photos(tmp_path):
    import_photos(tmp_path / "photos")
    return tmp_path / "photos"


def test_only_kept_labelled_training_images_get_copies(workspace, photos, cli):
    for person in range(10):
        for room, (name, boxes) in enumerate({"unlabelled": None, "bad": (), "empty": ()}.items()):
            frame = still("one", Scene(room=200 + 3 * person + room, size=SIZE))
            save_photo(photos / f"p{person}_{name}.jpg", frame.pixels, boxes)
    gesturedata.import_annotations(photos, pattern="{person}_*")
    gesturedata.reject(list(photos.glob("*_bad.jpg")))
    report = json.loads(cli("augment", "--copies", 2, "--json").stdout)
    pairs = copies_in(workspace)
    assert (report["originals"], report["copies"], report["added"], len(pairs)) == (24, 48, 48, 48)
    assert len({row.digest for pair in pairs for row in pair}) == 24 + 48
    for copy, parent in pairs:
        assert (parent.split, parent.trainable) == ("train", True)
        assert (copy.split, copy.group, copy.person) == ("train", parent.group, parent.person)
        assert [box.label for box in copy.boxes] == [box.label for box in parent.boxes]
    assert read_rgb(report["preview"]).shape[0] > 4 * SIZE[1]


def test_stored_copies_obey_the_mirror_rules(workspace, tmp_path):
    names = ("point_left", "point_right", "turn_left", "fist", "letter_c")
    import_photos(tmp_path / "photos", names)
    with open_workspace(workspace, write=True) as opened:
        opened.classes.set_mirror(opened.classes.find("letter_c"), NEVER_MIRROR)
    gesturedata.augment(**NOTHING | {"flip": True, "vertical_flip": True}, copies=5)
    seen = set()
    for copy, parent in copies_in(workspace):
        pixels, original = read_rgb(str(workspace / copy.stored)), read_rgb(parent.source)
        flips = {"across": 1, "over": 0, "both": -1}
        flip = min(flips, key=lambda f: cv2.absdiff(pixels, cv2.flip(original, flips[f])).mean())
        seen.add((parent.boxes[0].label, flip, copy.boxes[0].label))
    assert seen == {
        ("point_left", "across", "point_right"),
        ("point_right", "across", "point_left"),
        *(("fist", flip, "fist") for flip in flips),
    }


def test_nothing_is_turned_upside_down_by_default(workspace, photos):
    gesturedata.augment(copies=4)
    for copy, _ in copies_in(workspace):
        _, top, _, bottom = copy.boxes[0].xyxy
        assert top + bottom > 1


@pytest.mark.parametrize("sigma", [4, 25])
def test_noise_is_in_grey_levels(workspace, tmp_path, sigma):
    import_one(tmp_path / "photos", np.full((200, 201, 3), 120, np.uint8))
    gesturedata.augment(**NOTHING | {"noise": sigma})
    ((copy, _),) = copies_in(workspace)
    noise = read_rgb(str(workspace / copy.stored)) - 120.0
    assert noise.mean() == pytest.approx(0, abs=0.3)
    assert noise.std() == pytest.approx(sigma, abs=0.5)  # The JPEG adds a little of its own.
    assert (np.abs(noise) < sigma + 0.5).mean() == pytest.approx(0.7, abs=0.04)


def test_a_picture_that_a_change_leaves_alone_gets_no_copy(tmp_path):
    import_one(tmp_path / "photos", np.zeros((32, 32, 3), np.uint8))
    report = gesturedata.augment(**NOTHING | {"flip": True, "brightness": 0.5}, copies=3)
    assert (report.originals, report.copies) == (1, 0)


def test_a_photo_stored_on_its_side_is_augmented_upright(workspace, tmp_path):
    frame, path = still("one", Scene(size=SIZE, centre=(0.3, 0.6))), tmp_path / "photos/turned.jpg"
    save_photo(path, frame.pixels, [Box("one", frame.box)])
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(np.rot90(frame.pixels)).save(path, exif=exif, quality=95)
    gesturedata.import_annotations(path.parent)
    gesturedata.augment(**NOTHING | {"flip": True})
    ((copy, _),) = copies_in(workspace)
    assert cv2.absdiff(read_rgb(str(workspace / copy.stored)), frame.pixels[:, ::-1]).mean() < 6


def test_the_seed_alone_decides_the_bytes(workspace, photos, tmp_path):
    twin = shutil.copytree(workspace, tmp_path / "twin")
    gesturedata.augment(copies=3, workers=1)
    gesturedata.augment(workspace=twin, copies=3, workers=4)
    assert copies_in(workspace) == copies_in(twin)
    gesturedata.augment(workspace=twin, copies=3, seed=1)
    ours, theirs = ({copy.digest for copy, _ in copies_in(w)} for w in (workspace, twin))
    assert len(ours - theirs) > 0.8 * len(ours)


def test_running_again_does_only_what_is_missing(workspace, photos):
    def counts(**settings):
        report = gesturedata.augment(**settings)
        assert len(copies_in(workspace)) == report.copies
        return report.copies, report.added, report.removed

    assert counts() == (16, 16, 0)
    assert counts() == (16, 0, 0)
    assert counts(copies=2) == (32, 16, 0)
    next(workspace.glob("media/copies/*")).unlink()
    assert counts(copies=2) == (32, 1, 1)
    assert counts(**NOTHING | {"rotation": 30}) == (16, 16, 32)
    assert counts(undo=True) == (0, 0, 16)
    assert not list(workspace.glob("previews/*"))


def refreshed(workspace):
    with open_workspace(workspace, write=True) as opened:
        assert refresh_copies(opened) == []
    return copies_in(workspace)


def test_copies_are_refreshed_only_while_the_user_wants_them(workspace, photos):
    assert refreshed(workspace) == []
    gesturedata.augment(**NOTHING | {"noise": 5})
    (_, edited), (_, rejected), *_ = copies_in(workspace)
    boxes = (Box("like", (0.1, 0.2, 0.3, 0.4), "edited"),)
    with open_workspace(workspace, write=True) as opened:
        opened.change(edited.id, boxes=boxes)
        opened.change(rejected.id, rejected=True)
    by_parent = {parent.id: copy for copy, parent in refreshed(workspace)}
    assert by_parent[edited.id].boxes[0].xyxy == pytest.approx(boxes[0].xyxy)
    assert (by_parent[edited.id].boxes[0].label, len(by_parent)) == ("like", 15)
    assert rejected.id not in by_parent
    gesturedata.augment(undo=True)
    assert refreshed(workspace) == []


def test_a_source_that_is_gone_or_changed_is_named_and_the_rest_go_on(workspace, photos, cli):
    gesturedata.augment()
    (_, gone), (_, changed), (_, other), *_ = copies_in(workspace)
    Path(gone.source).unlink()
    shutil.copy(other.source, changed.source)
    printed = cli("augment", "--seed", 1, "--no-flip", status=1).stderr
    assert f"{gone.source}: the file is gone" in printed
    assert f"{changed.source}: the file has changed" in printed
    assert len(copies_in(workspace)) == 14


@pytest.mark.parametrize(
    "settings",
    [
        {"copies": 0},
        {"noise": 0.05},
        {"noise": -1},
        {"rotation": float("nan")},
        {"rotation": 90},
        {"brightness": 20},
        {"workers": 0},
        NOTHING,
    ],
)
def test_senseless_settings_are_refused_before_anything_is_touched(workspace, settings):
    with pytest.raises(UsageError):
        gesturedata.augment(**settings)
    assert not workspace.exists()


def test_without_labels_it_names_the_next_step():
    with pytest.raises(GestureDataError, match="import"):
        gesturedata.augment()


def test_a_kill_and_a_rerun_equal_a_clean_run(workspace, photos, tmp_path):
    clean = shutil.copytree(workspace, tmp_path / "clean")
    gesturedata.augment(workspace=clean, copies=40)
    gesturedata.augment(seed=1)
    command = [sys.executable, "-m", "gesturedata", "augment", "--copies=40", "--workers=1"]
    with subprocess.Popen(command) as child:
        while child.poll() is None and len(os.listdir(workspace / "media/copies")) < 100:
            time.sleep(0.002)
        child.kill()
    assert gesturedata.augment(copies=40).added
    assert sorted(copies_in(workspace), key=repr) == sorted(copies_in(clean), key=repr)
    exports = [gesturedata.export(f"{w}-export", workspace=w) for w in (workspace, clean)]
    assert exports[0].version == exports[1].version
    assert (workspace / PREVIEW_NAME).read_bytes() == (clean / PREVIEW_NAME).read_bytes()


def test_it_loads_no_torch_and_with_nothing_to_do_no_albumentations(photos):
    code = "import sys, gesturedata; gesturedata.augment(); print(*sys.modules)"
    first, again = (subprocess.check_output([sys.executable, "-c", code]).split() for _ in "12")
    assert b"albumentations" in first
    assert b"torch" not in first
    assert b"albumentations" not in again

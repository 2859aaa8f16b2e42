import tempfile
from collections import defaultdict
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import gesturedata
from gesturedata import Box
from gesturedata.media.images import read_rgb
from gesturedata.workspace import Row, open_workspace
from tests.footage import (
    blobs,
    by_name,
    changing_video,
    label,
    labelled_photos,
    listed,
    photo,
    video,
)


def splits_by(key, **options):
    found = defaultdict(set)
    for image in listed(**options):
        if image.split:
            found[key(image)].add(image.split)
    return found


def spanning(key, **options):
    return sorted(name for name, splits in splits_by(key, **options).items() if len(splits) > 1)


def shares(report):
    return [part.share for part in report.splits.values()]


def film(folder, people, gestures=("fist", "palm"), takes=1, frames=6, first=0):
    clips = [(g, p, t) for p in people for g in gestures for t in range(takes)]
    for seed, (gesture, person, take) in enumerate(clips, first):
        changing_video(folder / gesture / f"{person}_{take}.mp4", seed, frames)
    gesturedata.ingest(folder)


PEOPLE = [f"p{number}" for number in range(10)]


def test_people_stay_whole(tmp_path, cli):
    film(tmp_path / "videos", PEOPLE)
    assert "80.0%  10.0%  10.0%" in cli("split").stderr
    assert spanning(lambda image: image.person) == []
    assert gesturedata.split().by == "person"


def test_with_too_few_people_recordings_stay_whole(tmp_path):
    film(tmp_path / "videos", ["anna", "ben"], takes=5)
    report = gesturedata.split()
    assert (report.by, shares(report)) == ("recording", [0.8, 0.1, 0.1])
    assert "will not measure new people" in report.notes[0]
    assert spanning(lambda image: image.source) == []
    assert not any(part.missing for part in report.splits.values())


def test_a_class_missing_from_a_split_is_printed(tmp_path, cli):
    film(tmp_path / "videos", PEOPLE[:4])
    film(tmp_path / "videos", PEOPLE[:2], ["ok"], first=50)
    assert "Missing from test: ok." in cli("split").stderr


def assert_blocks(images):
    """Train, val and test in that order, with at least one image between any two."""
    order = [image.split for image in sorted(images, key=lambda image: image.frame)]
    runs = [split for split, before in zip(order, ["", *order], strict=False) if split != before]
    assert runs == ["train", None, "val", None, "test"]


def test_one_video_is_cut_into_blocks_of_time(tmp_path):
    film(tmp_path / "videos", ["anna"], ["fist"], frames=100)
    report = gesturedata.split()
    assert report.by == "time" and "will not measure new people" in report.notes[0]
    assert shares(report) == pytest.approx([0.8, 0.1, 0.1], abs=0.03)
    assert_blocks(listed())
    assert spanning(lambda image: image.group) == []


def test_blocks_stay_when_frames_come_and_go(tmp_path):
    clip = changing_video(tmp_path / "videos/fist.mp4", frames=120)
    gesturedata.ingest(clip, fps=15)
    gesturedata.split()
    before = {image.id: image.split for image in listed()}
    gesturedata.ingest(clip, keep_all=True)
    gesturedata.reject(list(before)[:20])
    assert gesturedata.split().moved == 0
    assert {image.id: image.split for image in listed()}.items() >= before.items()
    assert_blocks(listed())


def test_blocks_give_way_once_there_are_enough_people(tmp_path):
    film(tmp_path / "videos", ["anna"], ["fist"], frames=30)
    gesturedata.split()
    film(tmp_path / "videos", PEOPLE[:4], ["fist"], first=10)
    assert gesturedata.split().by == "person"
    assert {image.split for image in listed() if image.person == "anna"} == {"train"}


def test_a_class_that_one_group_shows_is_cut_by_time_and_no_other(tmp_path):
    film(tmp_path / "videos", PEOPLE[:6])
    film(tmp_path / "videos", ["p0"], ["ok"], frames=40, first=50)
    report = gesturedata.split()
    assert "Only one person shows ok" in report.notes[1]
    assert_blocks(listed(label="ok"))
    assert spanning(lambda image: (image.person, image.gesture)) == [("p0", "ok")]
    assert splits_by(lambda image: (image.person, image.gesture))["p0", "fist"] == {"train"}


@pytest.mark.parametrize("short_clips", [1, 2, 3])
def test_a_class_too_short_to_cut_is_trained_on(tmp_path, short_clips):
    lengths = {"ok": 30, "call": 30, "rock": 30} | dict.fromkeys("abc"[:short_clips], 3)
    for seed, (gesture, frames) in enumerate(lengths.items()):
        changing_video(tmp_path / f"videos/{gesture}/{gesture}.mp4", seed, frames)
    gesturedata.ingest(tmp_path / "videos")
    splits = gesturedata.split().splits
    assert not splits["train"].missing and splits["val"].missing == list("abc"[:short_clips])


def test_shared_classes_are_tested_when_everyone_also_has_one_of_their_own(tmp_path):
    film(tmp_path / "videos", PEOPLE[:3])
    for number, gesture in enumerate(("ok", "call", "rock")):
        film(tmp_path / "videos", [PEOPLE[number]], [gesture], frames=10, first=50 + number)
    report = gesturedata.split()
    assert not any(part.missing for part in report.splits.values())
    assert report.notes[0] == "Split by person."


def test_a_picture_that_returns_later_in_a_cut_video_is_in_one_split(tmp_path):
    pictures = [blobs(n) for n in range(59)] + [blobs(3)]
    gesturedata.ingest(video(tmp_path / "fist.mp4", pictures), keep_all=True)
    gesturedata.split()
    assert [listed()[index].split for index in (3, 58, 59)] == ["train", "test", None]


@pytest.mark.parametrize("seed", range(3))
def test_near_duplicates_join_their_people_without_dedupe(tmp_path, seed):
    for number in range(30):
        photo(tmp_path / f"photos/fist/p{number % 6}_{number}.jpg", blobs(number))
    for number in (0, 1):
        photo(tmp_path / f"photos/fist/p{number + 2}_99.jpg", blobs(number) // 10 * 9, quality=70)
    gesturedata.ingest(tmp_path / "photos")
    gesturedata.split(seed=seed)
    groups = {image.person: image.group for image in listed()}
    assert groups["p0"] == groups["p2"] != groups["p1"] == groups["p3"]


def test_an_empty_room_that_everyone_shares_does_not_undo_the_split_by_person(tmp_path):
    for number, person in enumerate(PEOPLE[:5]):
        pictures = [blobs(0), *(blobs(100 * number + n) for n in range(1, 12))]
        video(tmp_path / f"videos/fist/{person}_1.mp4", pictures)
    gesturedata.ingest(tmp_path / "videos")
    report = gesturedata.split()
    assert (report.by, report.left_out, spanning(lambda image: image.person)) == ("person", 2, [])
    assert {image.split for image in listed() if image.frame == 0} == {"train", None}


def sitting(scene, shot):
    """One room, with a patch that differs from shot to shot."""
    picture = blobs(scene)
    picture[30:42, 40:52] = blobs(1000 + 50 * scene + shot, (12, 12))
    return picture


@pytest.mark.parametrize(
    "name",
    [
        "{scene}_pic{shot:05d}",
        "{gesture}/s{scene}-{shot}",
        "IMG_{number:04d}",
        "{gesture}/{number:06d}",
        "{random:032x}",
    ],
)
def test_photos_of_one_recording_are_grouped_unasked(tmp_path, name):
    random, scene_of = np.random.default_rng(0), {}
    for number in range(80):
        scene, shot = divmod(number, 8)
        gesture, draw = ("fist", "palm")[number % 2], int(random.integers(2**62))
        stem = name.format(scene=scene, shot=shot, number=number, gesture=gesture, random=draw)
        path = label(photo(tmp_path / f"in/{stem}.jpg", sitting(scene, shot)), gesture)
        scene_of[str(path)] = scene
    gesturedata.import_annotations(tmp_path / "in")
    assert shares(gesturedata.split()) == [0.8, 0.1, 0.1]
    assert spanning(lambda image: scene_of[image.source]) == []


def test_named_series_are_recordings_even_when_their_photos_differ(tmp_path):
    for number in range(40):
        label(photo(tmp_path / f"in/{number // 4}_pic{number}.jpg", blobs(number)), "fist")
    gesturedata.import_annotations(tmp_path / "in")
    assert shares(gesturedata.split()) == [0.8, 0.1, 0.1]
    assert spanning(lambda image: Path(image.source).name.partition("_")[0]) == []


def test_unrelated_photos_in_one_numbered_series_are_no_recording(tmp_path):
    for number in range(50):
        label(photo(tmp_path / f"in/salute_{number}.jpg", blobs(number)), "salute")
    gesturedata.import_annotations(tmp_path / "in")
    report = gesturedata.split()
    assert (shares(report), report.left_out) == ([0.8, 0.1, 0.1], 0)


def test_old_images_keep_their_split_and_new_ones_even_it_out(tmp_path):
    labelled_photos(tmp_path / "in", 20)
    gesturedata.import_annotations(tmp_path / "in")
    gesturedata.split()
    before = {image.id: image.split for image in listed()}
    labelled_photos(tmp_path / "in", 80, first=20)
    gesturedata.import_annotations(tmp_path / "in")
    assert shares(gesturedata.split()) == [0.8, 0.1, 0.1]
    assert {image.id: image.split for image in listed()}.items() >= before.items()


def test_new_data_that_shows_a_leak_mends_it(tmp_path):
    film(tmp_path / "videos", PEOPLE)
    gesturedata.split()
    trained, tested = listed(split="train")[0], listed(split="test")[0]
    photo(tmp_path / f"videos/fist/{tested.person}_9.png", read_rgb(trained.path))
    gesturedata.ingest(tmp_path / "videos")
    report = gesturedata.split()
    splits = splits_by(lambda image: image.person)
    assert splits[trained.person] == splits[tested.person] and report.moved
    assert all(part.images for part in report.splits.values())


def import_split(tmp_path, **counts):
    first = 0
    for split, count in counts.items():
        labelled_photos(tmp_path / "in" / split, count, first=first)
        first += count
    gesturedata.import_annotations(tmp_path / "in")


def test_an_imported_split_is_kept_unless_a_new_one_is_asked_for(tmp_path):
    import_split(tmp_path, train=20, val=12, test=8)
    assert shares(gesturedata.split()) == [0.5, 0.3, 0.2]
    assert shares(gesturedata.split(new=True)) == [0.8, 0.1, 0.1]
    assert shares(gesturedata.split(ratios="3:1")) == [0.75, 0.25, 0]
    assert shares(gesturedata.split()) == [0.75, 0.25, 0]


def test_a_missing_part_is_carved_out_of_training(tmp_path):
    import_split(tmp_path, train=32, val=8)
    report = gesturedata.split()
    assert (shares(report), report.moved) == ([0.7, 0.2, 0.1], 4)
    assert {Path(image.source).parent.name for image in listed(split="test")} == {"train"}


def test_a_split_with_no_training_images_is_made_afresh(tmp_path):
    import_split(tmp_path, val=20, test=20)
    assert shares(gesturedata.split()) == [0.8, 0.1, 0.1]


def test_roboflow_copies_of_one_original_are_brought_together(tmp_path, cli):
    for seed, split in enumerate(("train", "train", "valid")):
        label(photo(tmp_path / f"in/{split}/x_jpg.rf.{seed:032x}.jpg", blobs(90 + seed)), "fist")
    import_split(tmp_path, train=20, valid=4, test=4)
    assert "1 image left an earlier split" in cli("split").stderr
    assert {image.split for name, image in by_name().items() if ".rf." in name} == {"train"}


def test_the_same_seed_gives_the_same_split_in_any_order_of_arrival(tmp_path):
    parts = [tmp_path / "a", tmp_path / "b"]
    for number, folder in enumerate(parts):
        labelled_photos(folder, 20, first=20 * number)

    def split_of(name, folders, seed):
        for folder in folders:
            gesturedata.import_annotations(folder, workspace=tmp_path / name)
        gesturedata.split(workspace=tmp_path / name, seed=seed)
        return gesturedata.export(tmp_path / f"{name}-out", workspace=tmp_path / name).version

    assert split_of("x", parts, 1) == split_of("y", parts[::-1], 1) != split_of("z", parts, 2)


@pytest.mark.parametrize("ratios", ["8", "0:1:1", "8:-1:1", "a:b", "1:1:1:1", "nan:1:1", "1:inf"])
def test_senseless_ratios_are_wrong_usage(ratios):
    with pytest.raises(gesturedata.UsageError, match="8:1:1"):
        gesturedata.split(ratios=ratios)


CLIPS = st.lists(
    st.tuples(
        st.sampled_from([None, "a", "b", "c", "d"]),
        st.sampled_from(["fist", "palm", "ok"]),
        st.integers(1, 14),
        st.booleans(),
        st.sampled_from([None, None, "train", "val", "test", "mixed"]),
    ),
    min_size=1,
    max_size=12,
)


@settings(max_examples=80)
@given(CLIPS, st.integers(0, 3))
def test_no_group_spans_two_splits_whatever_the_input(clips, seed):
    random, rows = np.random.default_rng(seed), []
    for number, (person, gesture, frames, labelled, split) in enumerate(clips):
        rows += [
            Row(
                *(f"{number}-{frame}", f"/{number}.mp4", None, f"{number}-{frame}", 8, 8),
                video=str(number),
                frame=frame,
                phash=random.bytes(8).hex(),
                thumbnail=random.bytes(256),
                gesture=gesture,
                person=person,
                boxes=(Box(gesture, (0, 0, 1, 1)),) if labelled else None,
                split=("train", "val", "test")[frame % 3] if split == "mixed" else split,
            )
            for frame in range(frames)
        ]
    with tempfile.TemporaryDirectory() as folder:
        with open_workspace(folder, write=True) as opened:
            opened.add(rows)
        report = gesturedata.split(workspace=folder, workers=1)
        assert report.splits["train"].images > 0
        assert spanning(lambda image: image.group, workspace=folder) == []
        admitted = report.by == "time" or len(report.notes) > 1
        assert admitted or not spanning(lambda image: image.source, workspace=folder)
        if report.by == "person" and not admitted:
            assert not spanning(lambda image: image.person or image.source, workspace=folder)

        first = listed(workspace=folder)
        with open_workspace(folder, write=True) as opened:
            opened.db.execute("DELETE FROM results")
        gesturedata.split(workspace=folder, workers=1)
        assert [i.split for i in listed(workspace=folder)] == [i.split for i in first]


@pytest.fixture(scope="module")
def webcam(real_data, tmp_path_factory):
    folder = tmp_path_factory.mktemp("webcam")
    gesturedata.import_annotations(real_data / "webcam-voc", workspace=folder)
    return folder


@pytest.mark.parametrize("seed", range(3))
def test_no_real_recording_spans_two_splits(webcam, seed):
    report = gesturedata.split(workspace=webcam, seed=seed)

    def recording(image):
        name = Path(image.source).name
        return name.partition("pic")[0] if "pic" in name else "Hand"

    assert len(splits_by(recording, workspace=webcam)) == 14
    assert spanning(recording, workspace=webcam) == [] and report.left_out == 0
    assert shares(report) == pytest.approx([0.8, 0.1, 0.1], abs=0.04)
    assert not any(part.missing for part in report.splits.values())


def test_no_real_person_spans_two_splits(real_data):
    gesturedata.import_annotations(real_data / "hagrid")
    assert shares(gesturedata.split()) == pytest.approx([0.8, 0.1, 0.1], abs=0.04)
    assert spanning(lambda image: image.person) == []

import pytest

from gesturedata import UsageError
from gesturedata.stages.naming import Namer, Names


@pytest.mark.parametrize(
    ("given", "below", "gesture", "person"),
    [
        ("videos", "fist/anna_1.mp4", "fist", "anna"),
        ("videos", "fist/Anna 2 (1).MOV", "fist", "anna"),
        ("videos", "fist/anna3.mp4", "fist", "anna"),
        ("videos", "fist/anna_kitchen_take2.mp4", "fist", "anna"),
        ("videos", "fist/fist_anna_1.mp4", "fist", "anna"),
        ("videos", "fist/fist_1.mp4", "fist", None),
        ("videos", "salute/2024-05-01_josé.mp4", "salute", "josé"),
        ("videos", "拳头/李明_1.mp4", "拳头", "李明"),
        ("videos", "thumbs_up/p01_2.mp4", "thumbs_up", "p01"),
        ("videos", "salute/subject_03_2.mp4", "salute", "subject_03"),
        ("videos", "fist/indoor/anna_1.mp4", "fist", "anna"),
        ("videos", "day2/fist/ben_2.mp4", "fist", "ben"),
        ("videos", "fist/balcony/anna_1.mp4", "fist", None),
        ("videos", "fist/fist_near.mp4", "fist", None),
        ("videos", "thumbs_up/thumbsup_01.mp4", "thumbs_up", None),
        ("videos", "wave/Copy of left_anna_1.mp4", "wave", "anna"),
        ("videos", "3/anna_1.mp4", "3", "anna"),
        ("videos", "0-hand/anna_1.mp4", "0-hand", "anna"),
        ("videos", "anna/fist_1.mp4", "fist", "anna"),
        ("videos", "anna/fist/IMG_1.MOV", "fist", "anna"),
        ("videos", "salute/anna/1.mp4", "salute", "anna"),
        ("videos", "user2/salute_1.mp4", "salute", "user2"),
        ("videos", "fist_videos/anna_1.mp4", "fist", "anna"),
        ("videos", "train/fist/anna_1.mp4", "fist", "anna"),
        ("videos", "point_left_2.mp4", "point_left", None),
        ("videos", "three2.mp4", "three2", None),
        ("videos/salute", "anna.mp4", "salute", "anna"),
        ("salute", "anna_1.mp4", "salute", "anna"),
        ("fist", "anna.mp4", "fist", "anna"),
        ("videos/fist/anna_1.mp4", "", "fist", "anna"),
        ("sign-clips", "again.mkv", "again", None),
        ("asl", "again.mkv", "again", None),
        ("mine", "fist_1.mp4", "fist", None),
        ("project", "sign-clips/again.mkv", "again", None),
        ("videos", "DCIM/100APPLE/IMG_4821.MOV", None, None),
        ("videos", "2024-05-01/IMG_4821.MOV", None, None),
    ],
)
def test_default_rules(given, below, gesture, person):
    root = f"/home/{given}"
    assert Namer().names(f"{root}/{below}".rstrip("/"), root) == Names(gesture, person)


@pytest.mark.parametrize(
    "name",
    [
        "IMG_4821.MOV",
        "IMG_E4821.MOV",
        "IMG_4821 copy 2.MOV",
        "VID_20240501_101500.mp4",
        "VID-20240501-WA0003.mp4",
        "PXL_20240501_101500123.TS.mp4",
        "PXL_20240501_101500123.MP.jpg",
        "WIN_20240501_10_15_00_Pro.mp4",
        "WhatsApp Video 2024-05-01 at 10.15.00.mp4",
        "Screen Recording 2024-05-01 at 10.15.00 AM.mov",
        "Movie on 01-05-2024 at 10.15.mov",
        "RPReplay_Final1714558500.MP4",
        "GX010123.MP4",
        "C0001.MP4",
        "P1010123.JPG",
        "_DSC0042.JPG",
        "DJI_0042.MP4",
        "2024-05-01 10-15-00.mkv",
        "2024-05-01T10-15-00Z.webm",
        "04453367-5a79-4b95-a8aa-d464c952f4ff.jpg",
        "IMG-20230312-WA0073_jpeg.rf.1cdc8fd12cc418c56df890251509adeb.jpg",
    ],
)
def test_camera_names_name_nothing(name):
    assert Namer().names(f"/home/images/{name}", "/home/images") == Names(None, None)
    assert Namer().names(f"/home/videos/fist/{name}", "/home/videos") == Names("fist", None)


def test_pattern_matches_the_end_of_the_path():
    name_of = Namer("{person}/*-{gesture}").names
    assert name_of("/a/Mary Jane/07-thumbs_up.mp4", "/a") == Names("thumbs_up", "mary jane")
    assert name_of("/a/b/other.mp4", "/a") == Names(None, None)
    assert Namer("{gesture}.(x).mp4").names("/a/ok.(x).mp4", "/a") == Names("ok", None)


def test_given_names_come_first():
    assert Namer(person="Ben").names("/v/fist/anna_1.mp4", "/v") == Names("fist", "ben")


@pytest.mark.parametrize("pattern", ["*", "{who}", "{person}_{person}", ""])
def test_a_wrong_pattern_is_refused(pattern):
    with pytest.raises(UsageError, match="gesture"):
        Namer(pattern)

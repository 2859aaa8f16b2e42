"""Telling videos by their names, without loading a decoder."""

import re

_VIDEO_NAME = re.compile(
    r"\.(3g2|3gp|avi|flv|gif|m2ts|m4v|mkv|mov|mp4|mpe?g|mts|ogv|qt|ts|webm|wmv)$", re.IGNORECASE
)


def is_video_name(name: str) -> bool:
    return bool(_VIDEO_NAME.search(name))

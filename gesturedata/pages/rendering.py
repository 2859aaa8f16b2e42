"""Filling a template, with every value escaped."""

from base64 import b64encode
from functools import cache
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined
from msgspec import Struct

from gesturedata.files import write_whole
from gesturedata.media.images import Pixels, encode_jpeg, scaled_down

_QUALITY = 82


class Picture(Struct, frozen=True):
    """A picture that travels inside the page."""

    address: str
    width: int
    height: int

    @classmethod
    def of(cls, rgb: Pixels, max_side: int = 360) -> "Picture":
        small = scaled_down(rgb, max_side)
        content = b64encode(encode_jpeg(small, _QUALITY)).decode()
        return cls(f"data:image/jpeg;base64,{content}", small.shape[1], small.shape[0])


def render(template: str, **values: object) -> str:
    return _environment().get_template(template).render(values)


def write_page(path: Path, template: str, **values: object) -> None:
    # A file name that is no UTF-8 must not cost the whole page.
    write_whole(path, render(template, **values).encode(errors="replace"))


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["thousands"] = "{:,}".format
    environment.globals["zip"] = zip
    return environment

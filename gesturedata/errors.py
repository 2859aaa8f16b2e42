"""What can go wrong, in forms that reach the user as a sentence and never as a traceback."""

from os import PathLike

from msgspec import Struct
from msgspec.structs import force_setattr


class GestureDataError(Exception):
    """The command cannot go on. The CLI prints the message and exits with 1."""


class UsageError(GestureDataError):
    """The arguments make no sense. The CLI prints the message and exits with 2."""


class BadInput(GestureDataError):
    """One file is at fault. The loop over the files turns this into a `Problem` and goes on."""

    def __init__(self, cause: str, place: str | None = None) -> None:
        super().__init__(cause)
        self.place = place


class Problem(Struct, frozen=True):
    """A file that was left out, or not read whole, and why."""

    path: str
    cause: str
    place: str | None = None

    def __post_init__(self) -> None:
        """A file name that is no UTF-8 must still be printable."""
        for field in ("path", "cause"):
            force_setattr(
                self, field, getattr(self, field).encode(errors="backslashreplace").decode()
            )

    @classmethod
    def of(cls, path: str | PathLike[str], error: BadInput | OSError) -> "Problem":
        if isinstance(error, BadInput):
            return cls(str(path), str(error), error.place)
        return cls(str(path), error.strerror or str(error))

    def __str__(self) -> str:
        return ": ".join(part for part in (self.path, self.place, self.cause) if part)

"""Fetching a named file once into the user's cache."""

import os
from collections.abc import Callable
from http.client import HTTPException
from pathlib import Path
from urllib.request import urlopen

from platformdirs import user_cache_path

from gesturedata.errors import GestureDataError
from gesturedata.files import write_whole

PATIENCE_SECONDS = 5


def cache_folder() -> Path:
    return user_cache_path("gesturedata")


def download(url: str, path: Path, check: Callable[[Path], object]) -> Path:
    """One try. The file gets its name only once `check` accepts it, so no error page is cached."""
    arriving = path.with_suffix(f".{os.getpid()}.arriving")
    try:
        with urlopen(url, timeout=PATIENCE_SECONDS) as response:
            write_whole(arriving, response.read())
        check(arriving)
        return arriving.replace(path)
    except (OSError, HTTPException, ValueError) as error:
        raise GestureDataError(str(getattr(error, "reason", error))) from error
    except GestureDataError as error:
        raise GestureDataError("what arrived is not that file") from error
    finally:
        arriving.unlink(missing_ok=True)

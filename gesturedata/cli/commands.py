"""The application with all its commands."""

from importlib import import_module

from gesturedata.cli.app import app

__all__ = ["app"]

_MODULES = (
    "sources exchange catalog classes label curation dataset augment training evaluation deploy"
    " live pipelines demo"
)

for module in _MODULES.split():
    import_module(f"gesturedata.cli.{module}")  # Each adds its commands to `app`.

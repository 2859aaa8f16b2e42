"""The images that the pipeline has brought into a workspace, and what its sources said of them."""

from msgspec import Struct

from gesturedata.records import Split
from gesturedata.stages.naming import Names
from gesturedata.workspace import Workspace

# Part of the pipeline's record, under its format number; stored apart as it grows with the images.
_SETTING = "pipeline claims"


class Claim(Struct, omit_defaults=True, gc=False):
    names: Names = Names()
    split: Split | None = None
    labels: tuple[str, ...] = ()
    """A digest of the boxes that each import gave."""


class Claims(Struct, frozen=True):
    images: dict[str, Claim] = {}
    classes: tuple[str, ...] = ()
    """In the order that the imports declare them."""


def claims_of(workspace: Workspace) -> Claims:
    return workspace.setting(_SETTING, Claims) or Claims()


def save_claims(workspace: Workspace, claims: Claims) -> None:
    workspace.save_setting(_SETTING, claims)

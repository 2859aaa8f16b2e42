"""Detector designs and their training, on exported datasets.

`runs`, `settings`, `dataset` and `designs` import no torch.
"""

from gesturetrain.isolation import set_environment

set_environment()

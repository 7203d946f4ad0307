"""DiffusionNet, PointNet++ and DeltaNet, for classification and segmentation.

A new network is a file with a subclass of `Network`, and an entry in `NETWORK_TYPES`.
"""

from surffeat.examples.networks.base import Network
from surffeat.examples.networks.deltanet import DeltaNet
from surffeat.examples.networks.diffusionnet import DiffusionNet
from surffeat.examples.networks.pointnet2 import PointNet2

__all__ = ["NETWORK_TYPES", "DeltaNet", "DiffusionNet", "Network", "PointNet2"]

NETWORK_TYPES: dict[str, type[Network]] = {"diffusionnet": DiffusionNet, "pointnet2": PointNet2, "deltanet": DeltaNet}

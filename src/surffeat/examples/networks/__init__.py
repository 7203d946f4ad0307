"""DiffusionNet, PointNet++ and DeltaNet, for classification and segmentation.

Each has `geometry(inputs, segment)`, for what it needs of a shape, and `join(geometries)`, which makes a batch.
`network(x, batch)` takes the shapes' features, concatenated, and returns logits per shape or per row of x.
"""

from surffeat.examples.networks.deltanet import DeltaNet
from surffeat.examples.networks.diffusionnet import DiffusionNet
from surffeat.examples.networks.pointnet2 import PointNet2

__all__ = ["DeltaNet", "DiffusionNet", "PointNet2"]

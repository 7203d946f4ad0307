"""Features as torch tensors: of a batch, with gradients, and as the inputs of DiffusionNet, PointNet++ and DeltaNet."""

from surffeat._extras import require

require("torch", extra="torch", purpose="surffeat.adapters")

from surffeat.adapters.batching import collate  # noqa: E402
from surffeat.adapters.differentiable import curvature, gaussian_curvature, mean_curvature  # noqa: E402
from surffeat.adapters.diffusionnet import DiffusionNetInputs, diffusionnet_inputs  # noqa: E402
from surffeat.adapters.folder import MeshFolder  # noqa: E402
from surffeat.adapters.geometric import AddFeatures, SampleFeatures, to_data  # noqa: E402
from surffeat.adapters.labels import IGNORED, carry_back  # noqa: E402
from surffeat.adapters.placing import shared_scale  # noqa: E402
from surffeat.adapters.points import PointInputs, deltanet_inputs, pointnet2_inputs  # noqa: E402
from surffeat.adapters.standardizer import Standardizer  # noqa: E402
from surffeat.adapters.tensors import batch_features  # noqa: E402

__all__ = [
    "IGNORED",
    "AddFeatures",
    "DiffusionNetInputs",
    "MeshFolder",
    "PointInputs",
    "SampleFeatures",
    "Standardizer",
    "batch_features",
    "carry_back",
    "collate",
    "curvature",
    "deltanet_inputs",
    "diffusionnet_inputs",
    "gaussian_curvature",
    "mean_curvature",
    "pointnet2_inputs",
    "shared_scale",
    "to_data",
]

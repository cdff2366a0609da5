"""What a network's layers make of one face."""

import torch
from torch import Tensor, nn

from mien.explain import scaled_to_peak
from mien.images import Floats, Pixels
from mien.models.network import Classifier


@torch.no_grad()
def early_and_late(classifier: Classifier, face: Pixels) -> tuple[Floats, Floats]:
    """The maps of the first layer, and of the one that Grad-CAM reads: (channels, rows, columns).

    An ensemble is represented by its weightiest member.
    """
    _, network = max(classifier.voters, key=lambda voter: voter[0])
    pictures = torch.tensor(face[None])
    first = next(layer for layer in network.modules() if isinstance(layer, nn.Conv2d))
    inputs = network.normalised(pictures)
    if first.in_channels == 1:  # the small networks see grey
        inputs = inputs.mean(dim=1, keepdim=True)
    late, _ = network.halfway(pictures)
    return _liveliest_first(first(inputs)[0]), _liveliest_first(late[0])


def _liveliest_first(maps: Tensor) -> Floats:
    maps = maps[maps.std(dim=(1, 2), correction=0).argsort(descending=True)]
    return scaled_to_peak((maps - maps.amin(dim=(1, 2), keepdim=True)).numpy())

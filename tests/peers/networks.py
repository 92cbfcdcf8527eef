"""Well-known networks as PyTorch builds them, with seeded weights that make every layer count."""

import timm
import torch
import torchvision
from torch import nn

# Each graph of graphs/, and the library and name of the network that it copies.
GRAPHS = {
    "resnet18": ("timm", "resnet18"),
    "resnet50": ("timm", "resnet50"),
    "resnext50": ("torchvision", "resnext50_32x4d"),
    "vgg16": ("torchvision", "vgg16"),
    "squeezenet1_1": ("torchvision", "squeezenet1_1"),
    "mobilenet_v2": ("torchvision", "mobilenet_v2"),
    "mobilenet_v3_large": ("torchvision", "mobilenet_v3_large"),
    "efficientnet_b0": ("torchvision", "efficientnet_b0"),
    "shufflenet_v2": ("torchvision", "shufflenet_v2_x1_0"),
    "vit_small": ("timm", "vit_small_patch16_224"),
}

# With these, which reach the engine through ONNX alone.
NETWORKS = GRAPHS | {
    "convnext_tiny": ("torchvision", "convnext_tiny"),
    "densenet121": ("torchvision", "densenet121"),
    "deeplabv3_mobilenet_v3_large": ("torchvision", "deeplabv3_mobilenet_v3_large"),
}

SIDE = 224


def pictures(batch, seed=0):
    """Noise at several scales. Fine noise alone would look all alike after global pooling."""
    random = torch.Generator().manual_seed(seed)
    scales = [torch.randn(batch, 3, side, side, generator=random) for side in (3, 7, 28, SIDE)]
    noise = sum(nn.functional.interpolate(scale, SIDE, mode="bilinear") for scale in scales)
    return noise / noise.std((1, 2, 3), keepdim=True)


def samples(batch):
    """Pictures of falling contrast, which even the dullest of the networks tells apart."""
    return pictures(batch) * torch.linspace(1, 0.5, batch).reshape(-1, 1, 1, 1)


def skeleton(name):
    """The network as its library makes it, untrained."""
    library, model = NETWORKS[name]
    options = {"weights_backbone": None} if model.startswith("deeplab") else {}
    if library == "timm":
        return timm.create_model(model)
    return torchvision.models.get_model(model, **options)


def randomise(module):
    """The libraries' own starting weights silence whole branches, and leave biases at zero."""
    for name, tensor in module.named_parameters():
        if name.endswith("bias"):
            tensor.normal_(0, 0.1)
        elif name.endswith(("cls_token", "pos_embed")):
            tensor.normal_(0, 1)
        elif tensor.ndim == 1 or name.endswith("layer_scale"):
            tensor.uniform_(0.3, 0.9)
        else:
            tensor.normal_(0, (2 / tensor[0].numel()) ** 0.5)


def calibrate(module):
    """Gives each batch norm statistics near those of its input, so the signal keeps its size."""

    def measure(norm, operands):
        x = operands[0]
        variance = x.var((0, 2, 3))
        variance += variance.mean() / 2  # or a channel that hardly varies would magnify rounding
        norm.running_var.copy_(variance * torch.empty_like(variance).uniform_(0.7, 1.3))
        norm.running_mean.copy_(x.mean((0, 2, 3)))

    norms = [layer for layer in module.modules() if isinstance(layer, nn.BatchNorm2d)]
    hooks = [norm.register_forward_pre_hook(measure) for norm in norms]
    if hooks:
        module(pictures(3, seed=1))
    for hook in hooks:
        hook.remove()


def original(name):
    """The network, ready for inference. Nothing is downloaded."""
    module = skeleton(name).eval()
    torch.manual_seed(0)
    with torch.no_grad():
        randomise(module)
        calibrate(module)
    return module

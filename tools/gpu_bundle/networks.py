"""ResNet-50 and BERT-base in plain PyTorch, with seeded weights."""

import torch
from torch import Tensor, nn
from torch.nn import functional


def _convolution(
    inputs: int, outputs: int, size: int, stride: int = 1, gain: float = 1.0
) -> nn.Sequential:
    convolution = nn.Conv2d(
        inputs, outputs, size, stride, size // 2, bias=False
    )
    nn.init.kaiming_normal_(convolution.weight)
    norm = nn.BatchNorm2d(outputs)
    nn.init.constant_(norm.weight, gain)
    nn.init.normal_(norm.bias, std=0.1)
    return nn.Sequential(convolution, norm)


class _Bottleneck(nn.Module):
    def __init__(self, inputs: int, width: int, stride: int) -> None:
        super().__init__()
        self.branch = nn.Sequential(
            _convolution(inputs, width, 1),
            nn.ReLU(inplace=True),
            _convolution(width, width, 3, stride),
            nn.ReLU(inplace=True),
            # A small gain keeps the sums within the range of float16.
            _convolution(width, 4 * width, 1, gain=0.2),
        )
        self.shortcut = (
            nn.Identity()
            if inputs == 4 * width
            else _convolution(inputs, 4 * width, 1, stride)
        )

    def forward(self, x: Tensor) -> Tensor:
        return torch.relu_(self.branch(x) + self.shortcut(x))


def _resnet50() -> nn.Module:
    layers = [
        _convolution(3, 64, 7, 2),
        nn.ReLU(inplace=True),
        nn.MaxPool2d(3, 2, 1),
    ]
    channels = 64
    for width, blocks in ((64, 3), (128, 4), (256, 6), (512, 3)):
        for block in range(blocks):
            stride = 2 if block == 0 and width > 64 else 1
            layers.append(_Bottleneck(channels, width, stride))
            channels = 4 * width
    head = [nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(channels, 1000)]
    return nn.Sequential(*layers, *head)


class _EncoderLayer(nn.Module):
    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.head_shape = (heads, width // heads)
        self.projections = nn.ModuleList(
            nn.Linear(width, width) for _ in range(3)
        )
        self.merge = nn.Linear(width, width)
        self.feed_forward = nn.Sequential(
            nn.Linear(width, 4 * width), nn.GELU(), nn.Linear(4 * width, width)
        )
        self.first_norm = nn.LayerNorm(width)
        self.second_norm = nn.LayerNorm(width)

    def forward(self, x: Tensor) -> Tensor:
        batch, length, width = x.shape
        q, k, v = (
            project(x).view(batch, length, *self.head_shape).transpose(1, 2)
            for project in self.projections
        )
        heads = functional.scaled_dot_product_attention(q, k, v)
        merged = heads.transpose(1, 2).reshape(batch, length, width)
        x = self.first_norm(x + self.merge(merged))
        return self.second_norm(x + self.feed_forward(x))


class _Bert(nn.Module):
    """On sentences of 128 tokens, with no padding to mask."""

    def __init__(self) -> None:
        super().__init__()
        self.words = nn.Embedding(30522, 768)
        self.positions = nn.Parameter(torch.randn(128, 768))
        self.layers = nn.Sequential(
            nn.LayerNorm(768), *(_EncoderLayer(768, 12) for _ in range(12))
        )

    def forward(self, tokens: Tensor) -> Tensor:
        return self.layers(self.words(tokens) + self.positions)


def make_network(name: str) -> nn.Module:
    torch.manual_seed(0)
    return (_resnet50() if name == "resnet50" else _Bert()).eval()


def make_input(name: str, batch: int) -> Tensor:
    torch.manual_seed(batch)
    if name == "resnet50":
        return torch.randn(batch, 3, 224, 224)
    return torch.randint(30522, (batch, 128))

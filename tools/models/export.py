"""Exports a catalogue model to ONNX. Runs in the PyTorch environment.

python -m tools.models.export NAME OUTPUT
"""

import sys
from pathlib import Path

import torch

from tools.models import catalogue
from tools.models.inputs import Size
from tools.models.model import Export, Model


class _NamedCall(torch.nn.Module):
    """Gives a transformers model positional inputs and a tuple of outputs."""

    def __init__(
        self, inner: torch.nn.Module, inputs: list[str], outputs: list[str]
    ) -> None:
        super().__init__()
        self.inner = inner
        self.input_names = inputs
        self.output_names = outputs

    def forward(self, *tensors: torch.Tensor) -> tuple[torch.Tensor, ...]:
        result = self.inner(**dict(zip(self.input_names, tensors, strict=True)))
        return tuple(result[name] for name in self.output_names)


class CachedCall(torch.nn.Module):
    """Gives a decoder its keys and values as plain inputs and outputs."""

    def __init__(self, inner: torch.nn.Module) -> None:
        super().__init__()
        self.inner = inner

    def forward(
        self,
        input_ids: torch.Tensor,
        attention_mask: torch.Tensor,
        position_ids: torch.Tensor,
        *past: torch.Tensor,
    ) -> tuple[torch.Tensor, ...]:
        import transformers

        pairs = list(zip(past[::2], past[1::2], strict=True))
        cache = transformers.DynamicCache(pairs)
        # The constructor's copies would be traced too.
        for layer, pair in zip(cache.layers, pairs, strict=True):
            layer.keys, layer.values = pair
        result = self.inner(
            input_ids=input_ids,
            attention_mask=attention_mask,
            position_ids=position_ids,
            past_key_values=cache,
        )
        present = [(layer.keys, layer.values) for layer in cache.layers]
        return (result.logits, *(each for pair in present for each in pair))


class _UNet(torch.nn.Module):
    """One level of a U-Net. `widths` are its own and those below it."""

    def __init__(self, inputs: int, widths: list[int], padding: str) -> None:
        super().__init__()
        width, *below = widths
        self.down = self._block(inputs, width, padding)
        self.inner = None
        if below:
            self.inner = torch.nn.Sequential(
                torch.nn.MaxPool2d(2),
                _UNet(width, below, padding),
                torch.nn.ConvTranspose2d(below[0], width, 2, stride=2),
            )
            self.up = self._block(2 * width, width, padding)

    @staticmethod
    def _block(inputs: int, width: int, padding: str) -> torch.nn.Module:
        layers = []
        for count in (inputs, width):
            layers += [
                torch.nn.Conv2d(count, width, 3, 1, 1, padding_mode=padding),
                torch.nn.BatchNorm2d(width),
                torch.nn.ReLU(),
            ]
        return torch.nn.Sequential(*layers)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        x = self.down(x)
        if self.inner is None:
            return x
        return self.up(torch.cat([x, self.inner(x)], dim=1))


def vary_constant_parameters(module: torch.nn.Module) -> None:
    """Freshly made biases, scales and heads are all 0 or all 1.

    Left so, they would hide a dropped bias or a whole dropped block.
    """
    for parameter in module.parameters():
        if parameter.min() == parameter.max():
            parameter.add_(0.1 * torch.randn_like(parameter))


def _calibrate_batch_norms(module: torch.nn.Module, model: Model) -> None:
    """Takes statistics from a batch, or activations would shrink to 0."""
    norms = [m for m in module.modules() if isinstance(m, torch.nn.BatchNorm2d)]
    for norm in norms:
        norm.momentum = 1.0
        # Centred on the kink of a ReLU, a deep untrained network is chaotic:
        # it blows rounding errors up until no two engines agree.
        norm.bias.add_(1.0)
        norm.train()
    if norms:
        module(*_example(model, {**model.sizes[1], "batch": 8}))


def _torchvision(model: Model, source: Export) -> torch.nn.Module:
    import torchvision

    module = torchvision.models.get_model(source.name, **source.config).eval()
    vary_constant_parameters(module)
    _calibrate_batch_norms(module, model)
    return module


def _u_net(model: Model, source: Export) -> torch.nn.Module:
    body = _UNet(3, [16, 32, 64, 128], padding=source.name)
    module = torch.nn.Sequential(body, torch.nn.Conv2d(16, 3, 1)).eval()
    vary_constant_parameters(module)
    _calibrate_batch_norms(module, model)
    return module


def _timm(_: Model, source: Export) -> torch.nn.Module:
    import timm

    return timm.create_model(f"hf_hub:{source.name}", pretrained=True)


def _transformers(model: Model, source: Export) -> torch.nn.Module:
    import transformers

    auto_class = getattr(transformers, source.auto_class)
    if source.library == "transformers-seeded":
        config = transformers.AutoConfig.for_model(source.name, **source.config)
        module = auto_class.from_config(config)
        vary_constant_parameters(module)
    else:
        module = auto_class.from_pretrained(source.name, dtype=torch.float32)
    module = module.get_submodule(source.submodule)
    module.config.use_cache = source.config.get("use_cache", False)
    if module.config.use_cache:
        return CachedCall(module)
    inputs = [each.name for each in model.inputs]
    return _NamedCall(module, inputs, list(source.outputs))


_BUILDERS = {
    "timm": _timm,
    "torchvision": _torchvision,
    "transformers": _transformers,
    "transformers-seeded": _transformers,
    "u-net": _u_net,
}


def _example(model: Model, size: Size) -> tuple[torch.Tensor, ...]:
    return tuple(map(torch.from_numpy, model.feeds(size).values()))


@torch.no_grad()
def _build(model: Model, source: Export) -> torch.nn.Module:
    torch.manual_seed(0)
    return _BUILDERS[source.library](model, source).eval()


def export(model: Model, output: Path) -> None:
    source = model.source
    if not isinstance(source, Export):
        raise TypeError(f"{model.name} is not exported from PyTorch")
    axes = {
        each.name: {i: d for i, d in enumerate(each.dims) if isinstance(d, str)}
        for each in model.inputs
    }
    options: dict[str, object]
    if source.exporter == "dynamo":
        shapes = (tuple(axes.values()),)
        options = {"dynamic_shapes": shapes, "external_data": False}
    else:
        axes |= {name: {0: "batch"} for name in source.outputs}
        options = {"dynamic_axes": axes, "opset_version": 17}
    # The second size has no dimension of 1, which exporters take for constant.
    torch.onnx.export(
        _build(model, source),
        _example(model, model.sizes[1]),
        output,
        input_names=[each.name for each in model.inputs],
        output_names=list(source.outputs),
        dynamo=source.exporter == "dynamo",
        verbose=False,
        **options,
    )


if __name__ == "__main__":
    export(catalogue.find(sys.argv[1]), Path(sys.argv[2]))

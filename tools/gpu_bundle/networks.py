"""Makes one of the bundle's models, with seeded weights."""

import argparse
import warnings
from pathlib import Path

import torch
import torchvision
import transformers
from torch import Tensor, nn

from tools.gpu_bundle.suite import DECODER, IMAGE_MODELS, make_inputs

_ENCODERS = {
    "minilm": {
        "hidden_size": 384,
        "intermediate_size": 1536,
        "num_hidden_layers": 6,
    },
    "bert-base": {},
}
# The shape of Llama-3.2-1B, and a small one.
_LLAMA = {
    "vocab_size": 128256,
    "hidden_size": 2048,
    "intermediate_size": 8192,
    "num_hidden_layers": 16,
    "num_attention_heads": 32,
    "num_key_value_heads": 8,
    "tie_word_embeddings": True,
}
_BRIEF_LLAMA = _LLAMA | {
    "vocab_size": 1000,
    "intermediate_size": 512,
    "num_hidden_layers": 1,
}


class _Encoder(nn.Module):
    def __init__(self, name: str) -> None:
        super().__init__()
        config = transformers.AutoConfig.for_model("bert", **_ENCODERS[name])
        self.bert = transformers.AutoModel.from_config(
            config, add_pooling_layer=False
        )

    def forward(self, x: Tensor, mask: Tensor) -> Tensor:
        states: Tensor = self.bert(x, attention_mask=mask).last_hidden_state
        return states


def make_network(name: str) -> nn.Module:
    torch.manual_seed(0)
    if name not in IMAGE_MODELS:
        return _Encoder(name).eval()
    network: nn.Module = torchvision.models.get_model(name)
    # With the statistics of real activations, none leaves the range of float16.
    for module in network.modules():
        if isinstance(module, nn.BatchNorm2d):
            module.momentum = 1
        # Random blocks at full strength amplify float16's rounding to 3%.
        if isinstance(module, torchvision.models.resnet.Bottleneck):
            nn.init.constant_(module.bn3.weight, 0.2)
    with torch.no_grad():
        network(torch.from_numpy(make_inputs(name, 4)["x"]))
        # Equal or zero parameters would let an engine share or skip work.
        for parameter in network.parameters():
            parameter += (
                0.01
                * parameter.std().nan_to_num().clamp(min=0.01)
                * torch.randn_like(parameter)
            )
    return network.eval()


def _export(name: str, path: Path) -> None:
    inputs = make_inputs(name, 2)
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            make_network(name),
            tuple(map(torch.from_numpy, inputs.values())),
            str(path),
            input_names=list(inputs),
            output_names=["y"],
            dynamic_axes={each: {0: "batch"} for each in inputs},
            opset_version=17,
            dynamo=False,
        )


def _save_decoder(folder: Path, brief: bool) -> None:
    torch.manual_seed(0)
    config = transformers.AutoConfig.for_model(
        "llama", **(_BRIEF_LLAMA if brief else _LLAMA)
    )
    model = transformers.AutoModelForCausalLM.from_config(
        config, dtype=torch.bfloat16
    )
    model.save_pretrained(folder)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--brief", action="store_true")
    options = parser.parse_args()
    # The models are made side by side.
    torch.set_num_threads(2)
    if options.name == DECODER:
        _save_decoder(options.folder / DECODER, options.brief)
    else:
        _export(options.name, options.folder / f"{options.name}.onnx")


if __name__ == "__main__":
    main()

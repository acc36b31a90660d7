"""Trains the demo's digit classifier and writes digits.onnx and samples.txt.

Needs PyTorch, onnx and scikit-learn. README.md credits the data.
"""

from pathlib import Path

import torch
from sklearn.datasets import load_digits
from torch import nn

HERE = Path(__file__).parent
# The last images are never trained on.
HELD_OUT = 297
EPOCHS = 30
BATCH = 50


def make_network() -> nn.Module:
    def block(inputs: int, outputs: int) -> list[nn.Module]:
        return [
            nn.Conv2d(inputs, outputs, 3, padding=1, bias=False),
            nn.BatchNorm2d(outputs),
            nn.ReLU(),
            nn.MaxPool2d(2),
        ]

    return nn.Sequential(
        *block(1, 16), *block(16, 32), nn.Flatten(), nn.Linear(32 * 2 * 2, 10)
    )


def train(
    network: nn.Module, images: torch.Tensor, labels: torch.Tensor
) -> None:
    optimizer = torch.optim.AdamW(network.parameters(), lr=3e-3)
    for _ in range(EPOCHS):
        for batch in torch.randperm(len(images)).split(BATCH):
            logits = network(images[batch])
            loss = nn.functional.cross_entropy(logits, labels[batch])
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
    network.eval()


def export(network: nn.Module, example: torch.Tensor) -> None:
    torch.onnx.export(
        network,
        (example,),
        HERE / "digits.onnx",
        input_names=["image"],
        output_names=["logits"],
        dynamic_axes={"image": {0: "batch"}, "logits": {0: "batch"}},
        opset_version=17,
        dynamo=False,
        # Leaves the batch norms in the file, for the engine to fold.
        do_constant_folding=False,
    )


def write_samples(images: torch.Tensor, labels: torch.Tensor) -> None:
    """Writes the first image of each digit: its label, then 64 pixels."""
    with (HERE / "samples.txt").open("w") as file:
        for digit in range(10):
            pixels = images[labels == digit][0].flatten().tolist()
            print(digit, *(f"{pixel:g}" for pixel in pixels), file=file)


def main() -> None:
    torch.manual_seed(0)
    torch.set_num_threads(1)
    digits = load_digits()
    images = torch.tensor(digits.images / 16, dtype=torch.float32).unsqueeze(1)
    labels = torch.tensor(digits.target)
    test_images, test_labels = images[-HELD_OUT:], labels[-HELD_OUT:]

    network = make_network()
    train(network, images[:-HELD_OUT], labels[:-HELD_OUT])
    right = int((network(test_images).argmax(1) == test_labels).sum())
    print(f"{right} of {HELD_OUT} held-out images are classified correctly")
    export(network, test_images[:2])
    write_samples(test_images, test_labels)


if __name__ == "__main__":
    main()

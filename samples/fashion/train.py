"""Train the network of fashion.yaml and write its weights. Needs torch, numpy and safetensors."""

import argparse
from pathlib import Path

import torch
from safetensors.torch import save_file
from torch import Tensor, nn
from torch.nn import functional

import dataset

BATCH = 125
MEAN, STD = 0.286, 0.353  # of the training pictures; fashion.yaml repeats them


class Layer(nn.Module):
    """A 3x3 convolution and its batch norm."""

    def __init__(self, channels: int, filters: int) -> None:
        super().__init__()
        self.conv = nn.Conv2d(channels, filters, 3, padding=1, bias=False)
        self.norm = nn.BatchNorm2d(filters)

    def forward(self, x: Tensor) -> Tensor:
        y: Tensor = self.norm(self.conv(x))
        return y


class Residual(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.first = Layer(width, width)
        self.second = Layer(width, width)

    def forward(self, x: Tensor) -> Tensor:
        return torch.relu(self.second(torch.relu(self.first(x))) + x)


class Network(nn.Module):
    """The attributes' names are the node names of fashion.yaml."""

    def __init__(self) -> None:
        super().__init__()
        self.stem = Layer(1, 24)
        self.fine = Residual(24)
        self.widen = Layer(24, 48)
        self.coarse = Residual(48)
        self.classifier = nn.Linear(48, 10)

    def forward(self, x: Tensor) -> Tensor:
        x = self.fine(torch.relu(functional.max_pool2d(self.stem(x), 2)))
        x = self.coarse(torch.relu(self.widen(functional.max_pool2d(x, 2))))
        scores: Tensor = self.classifier(x.mean((2, 3)))
        return scores


def load(folder: Path, part: str) -> tuple[Tensor, Tensor]:
    pictures, labels = dataset.load(folder, part)
    return (torch.from_numpy(pictures)[:, None] / 255 - MEAN) / STD, torch.from_numpy(labels).long()


def train(network: Network, pictures: Tensor, labels: Tensor, epochs: int) -> None:
    steps = len(pictures) // BATCH
    optimizer = torch.optim.AdamW(network.parameters(), weight_decay=0.05)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 0.01, epochs * steps, pct_start=0.2)
    network.train()
    for epoch in range(epochs):
        total = 0.0
        for batch in torch.split(torch.randperm(len(pictures)), BATCH):
            loss = functional.cross_entropy(network(pictures[batch]), labels[batch])
            optimizer.zero_grad()
            torch.autograd.backward(loss)
            optimizer.step()
            schedule.step()
            total += loss.item()
        print(f"epoch {epoch + 1} of {epochs}: loss {total / steps:.3f}", flush=True)


def accuracy(network: Network, pictures: Tensor, labels: Tensor) -> float:
    network.eval()
    with torch.inference_mode():
        guesses = torch.cat([network(batch).argmax(1) for batch in torch.split(pictures, BATCH)])
    return (guesses == labels).float().mean().item()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=dataset.FOLDER, metavar="FOLDER")
    parser.add_argument("--epochs", type=int, default=5)
    parser.add_argument("--output", default=Path(__file__).with_name("fashion.safetensors"))
    options = parser.parse_args()

    torch.set_num_threads(1)
    torch.manual_seed(0)
    network = Network()
    for parameter in network.parameters():
        if parameter.dim() == 4:  # PyTorch's CPU kernels are faster with channels last
            parameter.data = parameter.data.to(memory_format=torch.channels_last)
    train(network, *load(options.data, "train"), options.epochs)
    print(f"test accuracy: {accuracy(network, *load(options.data, 't10k')):.2%}")

    weights = {name: tensor.contiguous() for name, tensor in network.state_dict().items()}
    save_file(weights, options.output)


if __name__ == "__main__":
    main()

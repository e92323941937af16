"""The contestant that runs the same models in PyTorch, eagerly, on tensors in memory."""

from typing import Any

import torch
from torch import nn

from benchmarks.contest import protocol
from benchmarks.contest.workloads import VOCABULARY


class Then(nn.Module):  # type: ignore[misc]
    def __init__(self, function: Any) -> None:
        super().__init__()
        self.forward = function


def build(name: str, width: int) -> Any:
    def block(inputs: int, filters: int) -> list[Any]:
        convolution = nn.Conv2d(inputs, filters, 3, padding="same")
        return [convolution, nn.BatchNorm2d(filters), nn.ReLU(), nn.MaxPool2d(2)]

    channels_first = Then(lambda x: x.permute(0, 3, 1, 2))
    if name == "mlp":
        parts = [nn.Linear(784, 200), nn.ReLU(), nn.Linear(200, 100), nn.ReLU(), nn.Linear(100, 10)]
    elif name == "lenet":
        parts = [channels_first]
        for inputs, filters in ((1, 20), (20, 50)):
            parts += [nn.Conv2d(inputs, filters, 5), nn.Tanh(), nn.MaxPool2d(2)]
        parts += [nn.Flatten(), nn.Linear(800, 500), nn.Tanh(), nn.Linear(500, 10)]
    elif name == "batchnorm":
        parts = [channels_first, *block(1, 32), *block(32, 64), nn.Flatten(), nn.Linear(3136, 10)]
    elif name == "lstm":
        parts = [nn.Embedding(VOCABULARY, 64), nn.LSTM(64, 256, batch_first=True)]
        parts += [Then(lambda outputs: outputs[0]), nn.Linear(256, VOCABULARY)]
    elif name == "transformer":
        parts = [nn.TransformerEncoderLayer(128, 4, 512, dropout=0, batch_first=True)]
        parts += [Then(lambda x: x.mean(1)), nn.Linear(128, 10)]
    else:
        parts = [nn.LayerNorm(width)]
    return nn.Sequential(*parts)


def main() -> None:
    options, x, y = protocol.arguments()
    x, y = torch.from_numpy(x), torch.from_numpy(y).long()
    steps = {"epochs": None, "first-step": 1, "few-steps": protocol.FEW_STEPS}[options.measure]
    model = optimizer = None
    while True:
        if model is None or optimizer is None or steps:
            model = build(options.model, x.shape[-1])
            if options.model in ("lstm", "transformer"):
                optimizer = torch.optim.Adam(model.parameters())
            else:
                optimizer = torch.optim.SGD(model.parameters(), 0.01, momentum=0.9)
        started = protocol.await_turn()
        if options.model == "layernorm":
            with torch.inference_mode():
                torch.cat([model(batch) for batch in x.split(options.batch)])
        else:
            for rows in torch.randperm(len(x)).split(options.batch)[:steps]:
                optimizer.zero_grad()
                logits = model(x[rows])
                nn.functional.cross_entropy(logits.flatten(0, -2), y[rows].flatten()).backward()
                optimizer.step()
        protocol.answer(started)


if __name__ == "__main__":
    main()

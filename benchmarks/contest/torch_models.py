"""The workloads' models in PyTorch. Images come with their channels last, and stay so in memory."""

import importlib
from collections.abc import Callable
from typing import Any

import torch
from torch import nn

from benchmarks.contest.workloads import CLASSES, MINILM, Workload

# MobileNetV2's stages: the expansion, the filters, the blocks and the first one's stride.
_STAGES = [(1, 16, 1, 1), (6, 24, 2, 2), (6, 32, 3, 2), (6, 64, 4, 2), (6, 96, 3, 1)]
_STAGES += [(6, 160, 3, 2), (6, 320, 1, 1)]


class Then(nn.Module):  # type: ignore[misc]
    """Calls the function with its parts, and then its input."""

    def __init__(self, function: Callable[..., Any], *parts: Any) -> None:
        super().__init__()
        self.function, self.parts = function, nn.ModuleList(parts)

    def forward(self, x: Any) -> Any:
        return self.function(*self.parts, x)


def build(workload: Workload) -> Any:
    parts = _MODELS[workload.model](workload)
    if len(workload.example) < 3:
        return nn.Sequential(*parts)
    model = nn.Sequential(Then(lambda x: x.permute(0, 3, 1, 2)), *parts)
    return model.to(memory_format=torch.channels_last)


def _mlp(_: Workload) -> list[Any]:
    return [nn.Linear(784, 200), nn.ReLU(), nn.Linear(200, 100), nn.ReLU(), nn.Linear(100, CLASSES)]


def _lenet(_: Workload) -> list[Any]:
    parts = []
    for inputs, filters in ((1, 20), (20, 50)):
        parts += [nn.Conv2d(inputs, filters, 5), nn.Tanh(), nn.MaxPool2d(2)]
    return [*parts, nn.Flatten(), nn.Linear(800, 500), nn.Tanh(), nn.Linear(500, CLASSES)]


def _batchnorm(_: Workload) -> list[Any]:
    parts = []
    for inputs, filters in ((1, 32), (32, 64)):
        parts += [nn.Conv2d(inputs, filters, 3, padding="same"), nn.BatchNorm2d(filters)]
        parts += [nn.ReLU(), nn.MaxPool2d(2)]
    return [*parts, nn.Flatten(), nn.Linear(3136, CLASSES)]


def _lstm(workload: Workload) -> list[Any]:
    parts = [nn.Embedding(workload.words, 64), nn.LSTM(64, 256, batch_first=True)]
    return [*parts, Then(lambda outputs: outputs[0]), nn.Linear(256, workload.words)]


def _bidirectional(workload: Workload) -> list[Any]:
    lstm = nn.LSTM(128, 128, batch_first=True, bidirectional=True)
    last_states = Then(lambda outputs: torch.cat(tuple(outputs[1][0]), 1))
    return [nn.Embedding(workload.words, 128), lstm, last_states, nn.Linear(256, CLASSES)]


def _blocks(count: int, width: int, activation: str, dropout: float) -> list[Any]:
    blocks = [
        nn.TransformerEncoderLayer(width, 4, 4 * width, dropout, activation, batch_first=True)
        for _ in range(count)
    ]
    for block in blocks:
        block.dropout = nn.Identity()  # Keras's model has none inside the feed-forward part
    return [*blocks, Then(lambda x: x.mean(1)), nn.Linear(width, CLASSES)]


def _convolved(inputs: int, filters: int, size: int, stride: int = 1, groups: int = 1) -> list[Any]:
    convolution = nn.Conv2d(inputs, filters, size, stride, size // 2, groups=groups, bias=False)
    return [convolution, nn.BatchNorm2d(filters)]


def _resnet(_: Workload) -> list[Any]:
    parts, width = [*_convolved(3, 32, 3), nn.ReLU(True)], 32
    for filters, stride in ((32, 1), (32, 1), (64, 2), (64, 1), (128, 2), (128, 1)):
        long = [*_convolved(width, filters, 3, stride), nn.ReLU(True)]
        long += _convolved(filters, filters, 3)
        short = _convolved(width, filters, 1, stride) if stride > 1 else []
        ways = (nn.Sequential(*long), nn.Sequential(*short))
        parts.append(Then(lambda first, second, x: (first(x) + second(x)).relu_(), *ways))
        width = filters
    return [*parts, Then(lambda x: x.mean((2, 3))), nn.Linear(width, CLASSES)]


def _mobilenet(workload: Workload) -> list[Any]:
    parts, width = [*_convolved(3, 32, 3, 2), nn.ReLU6(True)], 32
    for expansion, filters, count, first_stride in _STAGES:
        for stride in [first_stride, *[1] * (count - 1)]:
            wide = width * expansion
            steps = [*_convolved(width, wide, 1), nn.ReLU6(True)] if expansion > 1 else []
            steps += [*_convolved(wide, wide, 3, stride, wide), nn.ReLU6(True)]
            block = nn.Sequential(*steps, *_convolved(wide, filters, 1))
            is_residual = stride == 1 and width == filters
            parts.append(Then(lambda block, x: x + block(x), block) if is_residual else block)
            width = filters
    body = nn.Sequential(*parts, *_convolved(width, 1280, 1), nn.ReLU6(True))
    if workload.model == "frozen":
        body.requires_grad_(False).eval()
    return [body, Then(lambda x: x.mean((2, 3))), nn.Dropout(0.2), nn.Linear(1280, CLASSES)]


def _minilm(_: Workload) -> list[Any]:
    """Without dropout, as ours."""
    transformers = importlib.import_module("transformers")
    tokenizer = transformers.AutoTokenizer.from_pretrained(MINILM)

    def embed(body: Any, texts: Any) -> Any:
        tokens = tokenizer(list(texts), padding=True, return_tensors="pt")
        summed = (body(**tokens).last_hidden_state * tokens["attention_mask"][..., None]).sum(1)
        return nn.functional.normalize(summed)

    body = transformers.AutoModel.from_pretrained(MINILM, add_pooling_layer=False).eval()
    return [Then(embed, body), nn.Linear(384, CLASSES)]


_MODELS: dict[str, Callable[[Workload], list[Any]]] = {
    "mlp": _mlp,
    "lenet": _lenet,
    "batchnorm": _batchnorm,
    "lstm": _lstm,
    "transformer": lambda _: _blocks(1, 128, "relu", 0),
    "layernorm": lambda workload: [nn.LayerNorm(workload.example[-1])],
    "mobilenet": _mobilenet,
    "frozen": _mobilenet,
    "resnet": _resnet,
    "encoder": lambda it: [nn.Embedding(it.words, 256), *_blocks(4, 256, "gelu", 0.1)],
    "bidirectional": _bidirectional,
    "minilm": _minilm,
}

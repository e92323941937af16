"""What is trained: the shapes and the data. Each contestant builds the models in its own way."""

import importlib
import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np

CLASSES = 10
MINILM = "sentence-transformers/all-MiniLM-L6-v2"


@dataclass(frozen=True)
class Workload:
    title: str
    model: str
    example: tuple[int, ...]  # empty for a text
    batch: int
    batches: int  # in an epoch, which is one round
    words: int = 0  # in the vocabulary, if an example is made of ids
    adam: bool = True

    @property
    def rows(self) -> int:
        return self.batch * self.batches

    @property
    def megabytes(self) -> float:
        return self.rows * math.prod(self.example) * 4 / 2**20

    def write_data(self, folder: Path) -> None:
        random = np.random.default_rng(0)
        shape = (self.rows, *self.example)
        y = random.integers(CLASSES, size=self.rows, dtype="int32")
        if not self.example:
            np.save(folder / "x.npy", importlib.import_module("benchmarks.texts").sample(self.rows))
        elif self.words:
            np.save(folder / "x.npy", random.integers(self.words, size=shape, dtype="int32"))
        else:
            np.save(folder / "x.npy", random.random(shape, dtype="float32"))
        if self.model == "lstm":
            y = random.integers(self.words, size=shape, dtype="int32")
        np.save(folder / "y.npy", y)


_DIGIT = (28, 28, 1)
SMALL = {
    "mlp256": Workload("MLP, batch 256", "mlp", (784,), 256, 100, adam=False),
    "mlp32": Workload("MLP, batch 32", "mlp", (784,), 32, 500, adam=False),
    "lenet": Workload("LeNet", "lenet", _DIGIT, 64, 20, adam=False),
    "batchnorm": Workload(
        "Convolutions with BatchNormalization", "batchnorm", _DIGIT, 64, 15, adam=False
    ),
    "lstm": Workload("LSTM", "lstm", (64,), 32, 12, words=96),
    "transformer": Workload("Transformer block", "transformer", (64, 128), 32, 10),
    "layernorm": Workload("LayerNormalization inference", "layernorm", (64, 512), 32, 16),
}
REAL = {
    "mobilenet": Workload("MobileNetV2", "mobilenet", (96, 96, 3), 32, 4),
    "frozen": Workload("MobileNetV2, frozen under a head", "frozen", (96, 96, 3), 32, 16),
    "resnet": Workload("ResNet", "resnet", (32, 32, 3), 64, 4),
    "encoder": Workload("Encoder", "encoder", (64,), 16, 8, words=30_522),
    "minilm": Workload("MiniLM, fine-tuned on texts", "minilm", (), 32, 4),
    "bidirectional": Workload("Bidirectional LSTM", "bidirectional", (100,), 32, 12, words=20_000),
}
WORKLOADS = SMALL | REAL


def name_of(workload: Workload) -> str:
    return next(name for name, other in WORKLOADS.items() if other.title == workload.title)

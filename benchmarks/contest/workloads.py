"""What is trained: the shapes and the data. Each contestant builds the models in its own way."""

import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np

VOCABULARY = 96


@dataclass(frozen=True)
class Workload:
    title: str
    model: str
    example: tuple[int, ...]
    batch: int
    batches: int  # in an epoch, which is one round
    target: float

    @property
    def rows(self) -> int:
        return self.batch * self.batches

    @property
    def megabytes(self) -> float:
        return self.rows * math.prod(self.example) * 4 / 2**20

    def write_data(self, folder: Path) -> None:
        random = np.random.default_rng(0)
        shape = (self.rows, *self.example)
        if self.model == "lstm":
            x, y = (random.integers(VOCABULARY, size=shape, dtype="int32") for _ in range(2))
            np.save(folder / "x.npy", x)
        else:
            np.save(folder / "x.npy", random.random(shape, dtype="float32"))
            y = random.integers(10, size=self.rows, dtype="int32")
        np.save(folder / "y.npy", y)


WORKLOADS = {
    "mlp256": Workload("MLP, batch 256", "mlp", (784,), 256, 100, 2.5),
    "mlp32": Workload("MLP, batch 32", "mlp", (784,), 32, 500, 5),
    "lenet": Workload("LeNet", "lenet", (28, 28, 1), 64, 20, 1.25),
    "batchnorm": Workload(
        "Convolutions with BatchNormalization", "batchnorm", (28, 28, 1), 64, 15, 1.6
    ),
    "lstm": Workload("LSTM", "lstm", (64,), 32, 12, 2),
    "transformer": Workload("Transformer block", "transformer", (64, 128), 32, 10, 1.5),
    "layernorm": Workload("LayerNormalization inference", "layernorm", (64, 512), 32, 16, 2),
}

"""The contestant that runs the same models in PyTorch, eagerly, on tensors in memory."""

import torch
from torch import nn

from benchmarks.contest import protocol, torch_models


def main() -> None:
    options, workload, x, y = protocol.arguments()
    x, y = x if x.dtype.kind == "U" else torch.from_numpy(x), torch.from_numpy(y).long()
    steps = {"epochs": None, "first-step": 1, "few-steps": protocol.FEW_STEPS}[options.measure]
    model = optimizer = None
    while True:
        if model is None or optimizer is None or steps:
            model = torch_models.build(workload)
            weights = [weight for weight in model.parameters() if weight.requires_grad]
            if workload.adam:
                optimizer = torch.optim.Adam(weights, 1e-4, fused=True)
            else:
                optimizer = torch.optim.SGD(weights, 0.01, momentum=0.9)
        started = protocol.await_turn()
        if workload.model == "layernorm":
            with torch.inference_mode():
                torch.cat([model(batch) for batch in x.split(workload.batch)])
        else:
            for rows in torch.randperm(len(x)).split(workload.batch)[:steps]:
                optimizer.zero_grad()
                logits = model(x[rows])
                nn.functional.cross_entropy(logits.flatten(0, -2), y[rows].flatten()).backward()
                optimizer.step()
        protocol.answer(started)


if __name__ == "__main__":
    main()

"""Writes mlp.onnx beside this script, with PyTorch's exporter: the model of docs/tutorial.md.

Needs torch and onnx. The committed file was made by torch 2.10.
"""

from pathlib import Path

import torch
from torch import nn

WIDTH = 16


class DividingNorm(nn.Module):  # type: ignore[misc, unused-ignore]
    """RMS normalization as the formula is printed."""

    def __init__(self) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.rand(WIDTH) + 0.5)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return x / torch.sqrt(x.pow(2).mean(2, keepdim=True) + 1e-6) * self.weight


class MultiplyingNorm(DividingNorm):
    """The same, as it is more often coded."""

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return x * torch.rsqrt(x.pow(2).mean(2, keepdim=True) + 1e-6) * self.weight


class Mlp(nn.Module):  # type: ignore[misc, unused-ignore]
    def __init__(self) -> None:
        super().__init__()
        self.first = DividingNorm()
        self.up = nn.Linear(WIDTH, 2 * WIDTH, bias=False)
        self.down = nn.Linear(2 * WIDTH, WIDTH, bias=False)
        self.last = MultiplyingNorm()

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return self.last(x + self.down(torch.relu(self.up(self.first(x)))))


def main() -> None:
    torch.manual_seed(0)
    axes = {0: "batch", 1: "seq"}
    torch.onnx.export(
        Mlp().eval(),
        (torch.randn(2, 3, WIDTH),),
        Path(__file__).with_name("mlp.onnx"),
        input_names=["x"],
        output_names=["y"],
        dynamic_axes={"x": axes, "y": axes},
        opset_version=17,
        dynamo=False,
    )


if __name__ == "__main__":
    main()

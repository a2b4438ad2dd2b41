"""Running what scripts/test-ports has built."""

import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx
from onnx import helper, numpy_helper

ROOT = Path(__file__).resolve().parents[2]
BUILDS = ROOT / "build-ports"
CONVNET = ROOT / "examples" / "convnet.onnx"


def built(name):
    """The folder of a port's build."""
    assert (BUILDS / f"{name}.built").exists(), f"the build for {name} failed"
    return BUILDS / name


@dataclass
class Port:
    folder: Path
    emulator: tuple = ()
    suffix: str = ""

    def command(self, program):
        return [*self.emulator, self.folder / f"{program}{self.suffix}"]

    def __call__(self, *words, program="rwc", status=0, env=None, **options):
        """Runs a program, with bytes for its streams."""
        command = [*self.command(program), *words]
        options = {"input": b"", "timeout": 240, **options}
        done = subprocess.run(command, capture_output=True, env=os.environ | (env or {}), **options)
        assert done.returncode == status, (done.stdout + done.stderr).decode(errors="replace")
        return done


def emulated(name):
    if name == "arm":
        return Port(built(name), ("qemu-aarch64",))
    return Port(built(name), ("wine",), ".exe")


def make_model(nodes, inputs, outputs, constants, opset=23):
    """`constants` maps names to arrays."""
    tensors = [numpy_helper.from_array(array, name) for name, array in constants.items()]
    graph = helper.make_graph(nodes, "graph", inputs, outputs, tensors)
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", opset)], ir_version=11)


def scaled_product():
    """A model that is large enough to be mapped, with one weight to fold and one to copy."""
    rng = np.random.default_rng(0)
    constants = {name: rng.normal(size=(256, 256)).astype(np.float32) for name in "vw"}
    nodes = [
        helper.make_node("Neg", ["w"], ["negated"]),
        helper.make_node("MatMul", ["x", "negated"], ["product"]),
        helper.make_node("MatMul", ["product", "v"], ["y"]),
    ]
    x, y = (helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, [1, 256]) for name in "xy")
    return make_model(nodes, [x], [y], constants)

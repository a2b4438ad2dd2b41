"""The shipped targets, held to the runtimes that they describe."""

import os
import subprocess

import numpy as np
import onnx
import pytest

from random_nodes import FAMILY_OF
from runtime_models import PlainMaker, Runtimes, declare, in_onnxruntime
from support import IS_SAMPLED, RELEASE, RWC, enough, environment, sampled

# Raise these to search further.
MODELS_PER_OPERATOR = int(os.environ.get("RWC_RANDOM_NODES", "1"))
SEED = int(os.environ.get("RWC_RANDOM_SEED", "0"))
THIS_RELEASE = ["--set", "min_ort_version={}.{}".format(*RELEASE)]
# Their results are constant, or have a size that only the contents decide.
LEFT_OUT = {"Shape", "Size", "EyeLike", "Range", "ConstantOfShape", "NonZero", "Compress"}
LEFT_OUT |= {"BlackmanWindow", "HammingWindow", "HannWindow"}
OPERATORS = [op for op in FAMILY_OF if op not in LEFT_OUT and onnx.defs.has(op, 21)]


@pytest.fixture(scope="module")
def runtimes():
    runner = Runtimes()
    yield runner
    runner.close()


def reaches(rwc, target, *flags):
    """Whether in.onnx can be taken to the target, as out.onnx."""
    command = [RWC, "apply", "--target", target, *flags, "in.onnx", "-o", "out.onnx"]
    result = subprocess.run(command, capture_output=True, cwd=rwc.folder, env=environment())
    assert result.returncode in (0, 1), result.stderr.decode()
    return result.returncode == 0


def valid_model(rwc, maker, op):
    """Saves a model that ONNX Runtime runs as in.onnx, and returns its inputs and outputs."""
    for _ in range(100):
        model, feed = maker.model(op, 21)
        try:
            expected = in_onnxruntime(model.SerializeToString(), feed)
        except Exception:  # noqa: BLE001  Its errors share no other base.
            continue
        if all(array.size for array in [*feed.values(), *expected]):
            for output, array in zip(model.graph.output, expected, strict=True):
                output.CopyFrom(declare(output.name, array))
            rwc.model(model)
            return feed, expected
    return None


@pytest.mark.parametrize(
    ("target", "least_share"),
    [
        ("opencv4", 0.7),
        ("tract", 0.85),
        pytest.param("onnxruntime", 1, marks=pytest.mark.every_release),
    ],
)
def test_what_is_written_runs_rightly(rwc, runtimes, target, least_share):
    flags = THIS_RELEASE if target == "onnxruntime" else []
    faults, reached = {}, []
    for number, op in sampled(enumerate(OPERATORS * MODELS_PER_OPERATOR)):
        if case := valid_model(rwc, PlainMaker([SEED, number]), op):
            reached.append(reaches(rwc, target, *flags))
            if reached[-1] and (fault := runtimes.fault(target, rwc.folder / "out.onnx", *case)):
                faults[onnx.printer.to_text(onnx.load(rwc.folder / "in.onnx"))] = fault
    assert not faults
    assert len(reached) > enough(100) and any(reached)
    assert IS_SAMPLED or np.mean(reached) >= least_share


def ones(name, *shape):
    contents = ", ".join(str(i % 5 + 1) for i in range(int(np.prod(shape))))
    return f"float{list(shape)} {name} = {{{contents}}}"


# Each has the inputs, the output, the constants and the nodes of a model that the runtime fails on.
FAULTS = {
    "opencv4": {
        "a depthwise convolution of one pixel": (
            "float[1, 2, 1, 1] x", "float[1, 2, 1, 1] y", ones("w", 2, 1, 3, 3),
            "y = Conv <group = 2, pads = [1, 1, 1, 1]> (x, w)",
        ),
        "a dilated depthwise convolution": (
            "float[1, 2, 5, 9] x", "float[1, 2, 3, 7] y", ones("w", 2, 1, 3, 3),
            "y = Conv <group = 2, pads = [1, 1, 1, 1], dilations = [2, 2]> (x, w)",
        ),
        "a padded pointwise convolution": (
            "float[1, 3, 4, 5] x", "float[1, 2, 5, 6] y", ones("w", 2, 3, 1, 1),
            "y = Conv <pads = [0, 0, 1, 1]> (x, w)",
        ),
        "SAME_LOWER": (
            "float[1, 1, 4, 4] x", "float[1, 1, 4, 4] y", ones("w", 1, 1, 2, 2),
            'y = Conv <auto_pad = "SAME_LOWER"> (x, w)',
        ),
        "counted padding": (
            "float[1, 1, 4, 4] x", "float[1, 1, 4, 4] y", "",
            "y = AveragePool <kernel_shape = [3, 3], pads = [1, 1, 1, 1],"
            " count_include_pad = 1> (x)",
        ),
        "a vector as an operand": (
            "float[3] x, float[3, 3] z", "float[3, 3] y", "", "y = Add(x, z)",
        ),
        "axes out of order": (
            "float[3, 3, 2, 2] x", "float[1, 1, 1, 2] y", "int64[3] axes = {0, 2, 1}",
            "y = ReduceSum(x, axes)",
        ),
        "an input joined to a constant": (
            "float[1, 2] x", "float[1, 5] y", ones("c", 1, 3), "y = Concat <axis = 1> (x, c)",
        ),
        "a constant in two roles": (
            "float[2, 2] x", "float[2, 4] y", "float c = {2}, int64[4] pads = {0, 1, 0, 1}",
            "s = Add(x, c)  y = Pad(s, pads, c)",
        ),
        "nearly a Softplus": (
            "float[2, 3] x", "float[2, 3] y", "float c = {2}",
            "e = Exp(x)  s = Add(e, c)  y = Log(s)",
        ),
        "a gate that looks like HardSwish": (
            "float[2, 1] gate, float[2, 3] x", "float[2, 3] y", "",
            "open = HardSigmoid <alpha = 0.16666667, beta = 0.5> (gate)  y = Mul(open, x)",
        ),
        "a constant condition": (
            "float[1, 2] x, float[1, 2] z", "float[1, 2] y", "bool[1, 2] c = {0, 1}",
            "y = Where(c, x, z)",
        ),
        "a Cast that drops a fraction": (
            "float[2, 3] x", "int64[2, 3] y", "", "y = Cast <to = 7> (x)",
        ),
    },
    "tract": {
        "Celu with an alpha": ("float[4, 4] x", "float[4, 4] y", "", "y = Celu <alpha = 2.0> (x)"),
        "a value beside the mode edge": (
            "float[2, 2] x", "float[2, 4] y", "float c = {9}, int64[4] pads = {0, 1, 0, 1}",
            'y = Pad <mode = "edge"> (x, pads, c)',
        ),
        "negative pads": (
            "float[4] x", "float[3] y", "int64[2] pads = {1, -2}", "y = Pad(x, pads)",
        ),
        "negative indices": (
            "float[3, 2] x", "float[2] y", "int64[2, 2] at = {-1, 0, 0, -1}", "y = GatherND(x, at)",
        ),
        "an Expand ahead of a product": (
            "float[2, 1] x", "float[2, 2] y", ones("w", 3, 2) + ", int64[2] to = {2, 3}",
            "wide = Expand(x, to)  y = MatMul(wide, w)",
        ),
        "a product of vectors": ("float[3] x, float[3] z", "float y", "", "y = MatMul(x, z)"),
        "an output from a Cast to int64": (
            "float[3] x, float[3] z", "int64[3] y", "", "b = Less(x, z)  y = Cast <to = 7> (b)",
        ),
    },
}  # fmt: skip


@pytest.mark.parametrize(("target", "name"), [(t, name) for t in FAULTS for name in FAULTS[t]])
def test_a_rejected_form_fails_until_it_is_lowered(rwc, runtimes, target, name):
    inputs, output, constants, nodes = FAULTS[target][name]
    constants = constants and f"<{constants}>"
    path = rwc.model(f"g ({inputs}) => ({output}) {constants} {{ {nodes} }}", opset=21)
    rng = np.random.default_rng(0)
    feed = {
        value.name: rng.normal(size=[d.dim_value for d in value.type.tensor_type.shape.dim])
        for value in onnx.load(path).graph.input
    }
    feed = {name: array.astype(np.float32) * 3 for name, array in feed.items()}
    expected = in_onnxruntime(path, feed)
    assert runtimes.fault(target, path, feed, expected)
    rwc("audit", "--target", target, path, status=1)
    rwc("apply", "--target", target, path, "-o", "out.onnx")
    assert runtimes.fault(target, rwc.folder / "out.onnx", feed, expected) is None


ROI_ALIGN = """g (float[1, 1, 4, 4] x, float[1, 4] boxes, int64[1] batch) => (float[1, 1, 1, 1] y) {
    y = RoiAlign(x, boxes, batch)
}"""
ROI_FEED = {
    "x": np.ones([1, 1, 4, 4], np.float32),
    "boxes": np.array([[0, 0, 2, 2]], np.float32),
    "batch": np.zeros(1, np.int64),
}


@pytest.mark.every_release
def test_roi_align_at_opset_22(rwc):
    path = rwc.model(ROI_ALIGN, opset=22, ir_version=10)
    with pytest.raises(Exception, match="NOT_IMPLEMENTED|official"):
        in_onnxruntime(path, ROI_FEED)
    later = ["apply", "--target", "onnxruntime", "--set", "min_ort_version=1.24", path]
    assert "add --opset 21" in rwc(*later, "-o", "out.onnx", status=1).stderr
    for command in [*later, "--opset", "21"], ["apply", "--target", "onnxruntime", path]:
        rwc(*command, "-o", "out.onnx")
        assert in_onnxruntime(rwc.folder / "out.onnx", ROI_FEED)[0] == 1


@pytest.mark.every_release
@pytest.mark.parametrize("dtype", ["float16", "double", "int8", "uint8", "int32", "uint64"])
def test_audit_knows_the_kernels_of_this_release(rwc, dtype):
    for call in "Add(x, x)", "Max(x, x)", "Where(c, x, x)", "ReduceMax(x)", "Abs(x)":
        text = f"g ({dtype}[1] x, bool[1] c) => ({dtype}[1] y) {{ y = {call} }}"
        feed = {"x": np.ones(1, dtype), "c": np.ones(1, bool)}
        try:
            status = 0 if in_onnxruntime(rwc.model(text), feed) else 1
        except Exception:  # noqa: BLE001  Its errors share no other base.
            status = 1
        rwc("audit", "--target", "onnxruntime", *THIS_RELEASE, "in.onnx", status=status)

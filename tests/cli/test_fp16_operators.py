"""`fp16` on ONNX's own node tests: whatever it converts still loads, and stays close."""

import numpy as np
import onnx
import onnxruntime
import pytest

from node_cases import node_cases
from support import enough, sampled

# The original's results are random, or in old releases partly unwritten.
UNSTABLE = ("training_dropout", "bernoulli", "random", "reversesequence_batch")


def run(path, feed, optimized):
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4
    options.intra_op_num_threads = 1
    if not optimized:
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    return onnxruntime.InferenceSession(path, options).run(None, feed)


def fault_of(rwc, case):
    """None if all is well, and False if there was nothing to judge."""
    feed = {value.name: x for value, x in zip(case.model.graph.input, case.inputs, strict=False)}
    before, after = rwc.model(case.model), rwc.folder / "out.onnx"
    try:
        wanted = [run(before, feed, optimized) for optimized in (False, True)]
    except Exception:  # noqa: BLE001 (ONNX Runtime can't run the original)
        return False
    rwc("apply", "-r", "fp16", before, "-o", after)
    if after.read_bytes() == before.read_bytes():
        return False
    try:
        onnx.checker.check_model(after, full_check=True)
        for optimized in (False, True):
            for got, want in zip(run(after, feed, optimized), wanted[optimized], strict=True):
                assert got.dtype == want.dtype
                np.testing.assert_allclose(got, want, rtol=2e-2, atol=2e-2)
    except Exception as error:  # noqa: BLE001 (its errors share no other base class)
        return " ".join(str(error).split())[:300]
    return None


@pytest.mark.every_release
def test_node_tests_load_and_stay_close(rwc):
    faults = {
        case.name: fault_of(rwc, case)
        for case in sampled(node_cases())
        if case.on_tensors
        and any(getattr(x, "dtype", None) == np.float32 for x in case.inputs)
        and not any(word in case.name for word in UNSTABLE)
    }
    assert not [f"{name}: {fault}" for name, fault in faults.items() if fault]
    assert sum(fault is None for fault in faults.values()) > enough(150)

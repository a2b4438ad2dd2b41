"""Lowering keeps the meaning of random models, and of ONNX's node tests, on made-up targets.

RWC_RANDOM_GRAPHS and RWC_RANDOM_SEED are as for test_random_graphs.py. With the first, every node
test runs, and not a sample.
"""

import json
import random
from collections import Counter

import numpy as np
import onnx
import pytest
from onnx.reference import ReferenceEvaluator

import judge
from node_cases import node_cases
from random_graphs import random_model
from support import count_ops, enough, sampled
from test_random_graphs import COUNT, FIRST_SEED, Suite, compare_at_each_level, hints_for, observe

# What a target may lack, besides the model's own operators.
COMMON_NAMES = """Abs Add And AveragePool Cast Clip Concat Conv Div Equal Exp Expand Flatten Gather
    Gemm Greater Identity Less MatMul Max MaxPool Min Mul Neg Not Or Pad Pow Reciprocal ReduceMax
    ReduceMean ReduceSum Relu Reshape Sigmoid Sign Slice Softmax Split Sqrt Squeeze Sub Tanh Tile
    Transpose Unsqueeze Where"""
LIMITS = [
    "tensors t where rank(t) <= 4",
    "tensors t where rank(t) <= 3",
    "tensors t where dtype(t) != int64",
    "tensors t where dtype(t) != bool",
    "reject any _(*xs, **_) where int64 in [dtype(x) for x in xs if x != none and not is_const(x)]",
    "reject Conv(x, *_, **_) where rank(x) != 4",
    "reject Conv(*_, group=n, **_) where n > 1",
    "reject Softmax(x, axis=axis) where axis_of(axis, x) != rank(x) - 1",
    "reject Transpose(x, **_) where rank(x) > 3",
    "reject Slice(_, _, _, _, steps) where any([step != 1 for step in value(steps)])",
]


def random_target(rng, model, share):
    """It lacks about that share of the model's operators, and a few common ones."""
    own = [op for op in sorted(count_ops(model)) if onnx.defs.has(op) and rng.random() < share]
    lacks = sorted({*own, *rng.sample(COMMON_NAMES.split(), rng.choice([1, 3, 8]))})
    clauses = ["accept _", f"reject {' | '.join(lacks)}", *rng.sample(LIMITS, rng.choice([0, 1]))]
    return "\n  ".join(["target made_up", *clauses, rng.choice(["", "opset 11", "opset 13"])])


def with_fixed_sizes(model, feed):
    model = onnx.ModelProto.FromString(model.SerializeToString())
    for value in model.graph.input:
        if value.name in feed and value.type.HasField("tensor_type"):
            sizes = np.shape(feed[value.name])
            for dim, size in zip(value.type.tensor_type.shape.dim, sizes, strict=False):
                dim.dim_value = size
    return model


def fault_in_reference_evaluator(path, reference):
    """For valid nodes that ONNX Runtime lacks, such as a Clip of doubles at opset 11."""
    evaluator = ReferenceEvaluator(str(path))
    for feed, expected in reference.runs:
        results = [np.asarray(result) for result in evaluator.run(None, feed)]
        if fault := judge.difference(list(expected), results, reference.hints):
            return fault
    return None


def find_fault(rwc, name, model, feeds, text, firings):
    """Judges what --partial writes, so that a model counts though one node of it has no route."""
    suite = Suite("mixed", [], 0, 0)
    before, after = rwc.model(model, f"{name}.onnx"), rwc.folder / "after.onnx"
    flags = ["--target", rwc.write(f"{name}.rw", text)]
    reference = observe(before, feeds, hints_for(suite, model))
    if not reference:
        return None
    try:
        report = json.loads(
            rwc("apply", *flags, "--partial", before, "-o", after, "--report", "-").stdout
        )
        rwc("audit", *flags, after, status=int(bool(report["illegal"])))
    except AssertionError as error:
        return f"{name}: {judge.brief(error)}"
    fired = {r["name"]: r["fired"] for r in report["rules"] if r["fired"] and r["pack"] == "lower"}
    firings.update(fired)
    fault = compare_at_each_level(suite, before, after, reference)
    if fault and "NOT_IMPLEMENTED" in fault:
        fault = fault_in_reference_evaluator(after, reference)
    return fault and f"{name}: {fault} (after {', '.join(fired)})"


def require_no_faults(rwc, faults, firings, fewest_rules):
    faults = [print(fault, flush=True) or fault for fault in faults if fault]
    print(f"{len(firings)} rules fired")
    if faults:
        pytest.fail("\n".join([f"see {rwc.folder}", *faults]), pytrace=False)
    assert len(firings) >= fewest_rules


def judge_random_model(rwc, kind, seed, firings):
    rng = random.Random(seed)
    model, feeds = random_model(kind, seed)
    if seed % 3:
        model, feeds = with_fixed_sizes(model, feeds[0]), feeds[:1]
    return find_fault(rwc, seed, model, feeds, random_target(rng, model, 0.4), firings)


@pytest.mark.parametrize("kind", ["mixed", "layered", "idioms", "images", "spelled"])
def test_random_models_keep_their_meaning(rwc, kind):
    firings = Counter()
    seeds = sampled(range(FIRST_SEED, FIRST_SEED + (COUNT or 20)))
    faults = (judge_random_model(rwc, kind, seed, firings) for seed in seeds)
    require_no_faults(rwc, faults, firings, enough(10))


def judge_node_case(rwc, case, firings):
    """All inputs but the first become constants, as they mostly are in real models."""
    rng = random.Random(f"{case.name} {FIRST_SEED}")
    model = onnx.ModelProto.FromString(case.model.SerializeToString())
    graph = model.graph
    kept = rng.choice([1, 1, len(graph.input)])
    for value, data in zip(graph.input[kept:], case.inputs[kept:], strict=False):
        graph.initializer.append(onnx.numpy_helper.from_array(data, value.name))
    del graph.input[kept:]
    feed = {value.name: data for value, data in zip(graph.input, case.inputs, strict=False)}
    fault = find_fault(rwc, case.name, model, [feed], random_target(rng, model, 1), firings)
    # Where ONNX Runtime's original departs from the specification, the result may follow either.
    if fault and "values differ" in fault:
        results = judge.open_session(rwc.folder / "after.onnx").run(None, feed)
        return judge.difference(list(case.outputs), results, judge.Hints()) and fault
    return fault


def test_node_tests_keep_their_meaning(rwc):
    cases = [
        case
        for case in node_cases()
        if case.on_tensors
        and len(case.model.graph.node) == 1
        and not case.model.graph.node[0].op_type.startswith((*judge.RANDOM_OPS, "Constant"))
        and "training_dropout" not in case.name
    ]
    firings = Counter()
    chosen = cases if COUNT else random.Random(FIRST_SEED).sample(cases, 120)
    require_no_faults(
        rwc, (judge_node_case(rwc, case, firings) for case in sampled(chosen)), firings, enough(20)
    )

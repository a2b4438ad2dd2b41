"""Constant folding against ONNX's node tests and ONNX Runtime, and on hostile constants.

RWC_FOLD_SEED and RWC_FOLD_TRIALS choose other random nodes, or more of each operator."""

import os
import zlib
from collections import defaultdict

import ml_dtypes
import numpy as np
import onnx
import onnx.compose
import pytest
from onnx import helper, numpy_helper

from judge import open_session
from node_cases import node_cases
from random_nodes import FAMILIES, FAMILY_OF, NARROW, OPSET, Maker, Spec, code, ints
from support import count_ops

SEED = int(os.environ.get("RWC_FOLD_SEED", "0"))
TRIALS = int(os.environ.get("RWC_FOLD_TRIALS", "20"))
IR_VERSION = 12


def fold(rwc, model):
    """The outputs of a model that become constants, by name."""
    flags = ["--fold-limit", 1 << 24]
    graph = rwc.apply(model, *flags, rules="builtin fold_constants", judged=False).graph
    known = {tensor.name: tensor for tensor in graph.initializer}
    for node in graph.node:
        if node.op_type == "Constant" and node.attribute[0].name == "value":
            known[node.output[0]] = node.attribute[0].t
    return {o.name: numpy_helper.to_array(known[o.name]) for o in graph.output if o.name in known}


def is_float(dtype):
    return "float" in dtype.name


def difference(actual, expected, rtol, atol):
    """Says how two arrays differ, or None."""
    if (actual.dtype, actual.shape) != (expected.dtype, expected.shape):
        return f"{actual.dtype}{actual.shape} should be {expected.dtype}{expected.shape}"
    if is_float(actual.dtype):
        with np.errstate(all="ignore"):
            a, b = actual.astype(np.float64), expected.astype(np.float64)
            same = np.isclose(a, b, rtol, atol, equal_nan=True)
            if rtol == 0:
                same &= (np.signbit(a) == np.signbit(b)) | np.isnan(a)
    else:
        same = np.asarray(actual == expected)
    return None if same.all() else f"{actual[~same][:4]} should be {expected[~same][:4]}"


def fold_together(rwc, cases):
    """Folds cases that share their opsets in one run, with their inputs made constant. Each name
    gets its case's name as a prefix."""
    model = helper.make_model(
        onnx.GraphProto(name="cases"),
        opset_imports=cases[0].model.opset_import,
        ir_version=IR_VERSION,
    )
    for case in cases:
        graph = onnx.compose.add_prefix_graph(case.model.graph, case.name + "/")
        for value, array in zip(graph.input, case.inputs, strict=True):
            graph.initializer.append(numpy_helper.from_array(np.asarray(array), value.name))
        graph.ClearField("input")
        model.graph.MergeFrom(graph)
    return fold(rwc, model)


def difference_from_case(case, actual, expected):
    """A function's expansion rounds after each node, which its expected values don't allow for."""
    rtol, atol = case.rtol, case.atol
    if "_expanded" in case.name and is_float(expected.dtype) and expected.itemsize > 1:
        step = float(ml_dtypes.finfo(expected.dtype).eps)
        rtol, atol = max(rtol, 2 * step), max(atol, step)
    return difference(actual, expected, rtol, atol)


def test_most_node_tests_fold_and_none_wrongly(rwc):
    cases = [case for case in node_cases() if case.on_tensors]
    by_opsets = defaultdict(list)
    for case in cases:
        by_opsets[str(case.model.opset_import)].append(case)
    results = {}
    for group in by_opsets.values():
        results |= fold_together(rwc, group)
    folded, faults = 0, []
    for case in cases:
        names = [f"{case.name}/{value.name}" for value in case.model.graph.output]
        folded += all(name in results for name in names)
        for name, expected in zip(names, case.outputs, strict=True):
            if name in results:
                fault = difference_from_case(case, results[name], np.asarray(expected))
                faults += [f"{name}: {fault}"] if fault else []
    print(f"{folded} of {len(cases)} fold")
    assert not faults, "\n".join(faults)
    assert folded >= 0.7 * len(cases)


def model_of(specs, opset=OPSET):
    """Independent nodes, of which number N has the outputs yN_0, yN_1 and so on."""
    nodes, constants = [], []
    for number, spec in enumerate(specs):
        names = [f"x{number}_{i}" * (array is not None) for i, array in enumerate(spec.inputs)]
        while not names[-1]:
            names.pop()
        constants += [
            numpy_helper.from_array(np.asarray(array), name)
            for name, array in zip(names, spec.inputs, strict=False)
            if name
        ]
        outputs = [f"y{number}_{i}" for i in range(spec.output_count)]
        nodes.append(helper.make_node(spec.op, names, outputs, **spec.attrs))
    outputs = [helper.make_empty_tensor_value_info(name) for node in nodes for name in node.output]
    graph = helper.make_graph(nodes, "constants", [], outputs, constants)
    imports = [helper.make_opsetid("", opset)]
    return helper.make_model(graph, opset_imports=imports, ir_version=IR_VERSION)


def fold_each(rwc, specs, opset=OPSET):
    """For each node, its results, or None where it stays."""
    results = fold(rwc, model_of(specs, opset))
    return [
        [results[f"y{number}_{i}"] for i in range(spec.output_count)]
        if f"y{number}_0" in results
        else None
        for number, spec in enumerate(specs)
    ]


def run_in_ort(spec, dtypes):
    """The node's results, or None where ONNX Runtime has no kernel for its types."""
    model = model_of([spec])
    for output, dtype in zip(model.graph.output, dtypes, strict=True):
        if dtype in NARROW:  # Its Python binding can't return these.
            wide = output.name + "_wide"
            model.graph.node.append(helper.make_node("Cast", [output.name], [wide], to=code("f4")))
            output.name = wide
    try:
        results = open_session(model).run(None, {})
    except Exception as error:
        if "NOT_IMPLEMENTED" in str(error) or "not supported" in str(error):
            return None
        raise AssertionError(f"ONNX Runtime refuses a node that folds: {spec}") from error
    return [r.astype(t) if t in NARROW else r for r, t in zip(results, dtypes, strict=True)]


# The rest move their inputs' bits or round just once, and must match to the last bit.
APPROXIMATE_FAMILIES = """unary variadic along_axis window reduce cumulative matmul gemm einsum conv
    pool by_channel by_layer loss resize elements tuples"""
APPROXIMATE = {op for name in APPROXIMATE_FAMILIES.split() for op in FAMILIES[name].split()}
APPROXIMATE -= {"Abs", "Ceil", "Floor", "Identity", "Neg", "Relu", "Round", "Sign", "Max", "Min"}
APPROXIMATE |= {"Pow"}


def disagreement(spec, results):
    """How folded results differ from ONNX Runtime's: "" if they don't, None if it can't tell."""
    references = run_in_ort(spec, [result.dtype for result in results])
    if references is None:
        return None
    for result, reference in zip(results, references, strict=True):
        rtol = atol = 0
        if spec.op in APPROXIMATE and is_float(result.dtype):
            rtol = 4e-3 if spec.inputs[0].dtype == np.float16 else 2e-5
            sizes = np.abs(reference[np.isfinite(reference)].astype(np.float64))
            atol = rtol * sizes.max(initial=1)
        if fault := difference(result, reference, rtol, atol):
            return fault
    return ""


@pytest.mark.parametrize("family", FAMILIES)
def test_random_nodes_fold_to_what_ort_computes(rwc, family):
    maker = Maker([SEED, zlib.crc32(family.encode())])
    ops = FAMILIES[family].split()
    specs = [maker.node(op) for op in ops for _ in range(TRIALS * (3 if len(ops) < 4 else 1))]
    compared = set()
    for spec, results in zip(specs, fold_each(rwc, specs), strict=True):
        fault = results and disagreement(spec, results)
        assert not fault, f"{fault}\n{spec}"
        compared |= {spec.op} if fault == "" else set()
    assert compared == set(ops) - {"DequantizeLinear"}  # Which marks a weight, and so stays.


def test_spoiled_nodes_do_no_harm(rwc):
    """Under the sanitizers, this is what finds overflows and stray reads."""
    maker = Maker(SEED)
    specs = [maker.spoiled(maker.node(op)) for op in FAMILY_OF for _ in range(TRIALS)]
    left = sum(results is None for results in fold_each(rwc, specs))
    assert 0.1 * len(specs) < left < 0.9 * len(specs)


def floats(*values):
    return np.array(values, np.float32)


def int32s(*values):
    return np.array(values, np.int32)


MUST_STAY = {
    "integer division by zero": Spec("Div", [ints([1]), ints([0])], {}),
    "modulo zero": Spec("Mod", [ints([1]), ints([0])], {}),
    "lowest int32 over -1": Spec("Div", [int32s(-(2**31)), int32s(-1)], {}),
    "lowest int64 modulo -1": Spec("Mod", [ints([-(2**63)]), ints([-1])], {}),
    "NaN to an integer": Spec("Cast", [floats(np.nan)], {"to": code("i4")}),
    "a float beyond int64": Spec("Cast", [floats(2.0**63)], {"to": code("i8")}),
    "a negative float to unsigned": Spec("Cast", [floats(-1)], {"to": code("u1")}),
    "rounding twice": Spec("Cast", [np.array([1 + 2**-11 + 2**-40])], {"to": code("f2")}),
    "an inexact power": Spec("Pow", [ints([3]), ints([39])], {}),
    "a saturating sum": Spec("ReduceSum", [int32s(2**31 - 1, 5)], {}),
    "a flag of 2": Spec("ReduceSum", [ints([1, 2])], {"keepdims": 2}),
    "a saturating Einsum": Spec("Einsum", [int32s(2**31 - 1, 5)], {"equation": "a->"}),
    "an index past the end": Spec("Gather", [floats(1, 2), ints([2])], {}),
    "two writes to one place": Spec("ScatterElements", [floats(1), ints([0, 0]), floats(2, 3)], {}),
    "a huge Expand": Spec("Expand", [floats(1), ints([2**20, 2**20])], {}),
    "an overflowing Tile": Spec("Tile", [floats(1, 2, 3, 4), ints([2**62])], {}),
    "a huge Range": Spec("Range", [ints(0), ints(2**50), ints(1)], {}),
    "an endless Range": Spec("Range", [ints(0), ints(5), ints(0)], {}),
    "a long product": Spec(
        "MatMul", [np.ones((2**11, 2**7), "f2"), np.ones((2**7, 2**11), "f2")], {}
    ),
    "squeezing no axes": Spec("Squeeze", [floats(1), ints([])], {}),
    "backwards to the greatest end": Spec(
        "Slice", [floats(1, 2), ints([1]), ints([2**63 - 1]), ints([0]), ints([-1])], {}
    ),
    "clipping an infinity": Spec("Clip", [floats(np.inf)], {}),
    "choosing a negative zero": Spec("Where", [np.array([True]), floats(-0.0), floats(1)], {}),
    "the greatest of NaNs": Spec("ArgMax", [floats(1, np.nan)], {}),
    "a scale that overflows on the way": Spec(
        "InstanceNormalization", [floats([[3, 4]]), floats(3e38), floats(0)], {"epsilon": 0.5}
    ),
    "a weight that magnifies rounding": Spec(
        "SoftmaxCrossEntropyLoss",
        [floats([0, -30]), ints([0]), floats(1e20, 1)],
        {"reduction": "sum"},
    ),
    "training": Spec("Dropout", [floats(1), np.float32(0.5), np.bool_(True)], {}),
}


def test_undefined_disputed_and_costly_nodes_stay(rwc):
    outcomes = zip(MUST_STAY, fold_each(rwc, list(MUST_STAY.values())), strict=True)
    assert [name for name, results in outcomes if results is not None] == []


def test_integers_wrap_at_their_own_width_and_stay_exact(rwc):
    odd = 2**53 + 1
    cases = [
        (Spec("Add", [np.int8(127), np.int8(1)], {}), -128),
        (Spec("Mul", [ints(odd), ints(3)], {}), 3 * odd),
        (Spec("Div", [np.uint64(2**64 - 1), np.uint64(2)], {}), 2**63 - 1),
        (Spec("Neg", [ints(-(2**63))], {}), -(2**63)),
        (Spec("MatMul", [ints([odd, 1]), ints([1, 1])], {}), odd + 1),
        (Spec("Cast", [ints(2**62 + 2**38 + 1)], {"to": code("f4")}), 2**62 + 2**39),
    ]
    results = fold_each(rwc, [spec for spec, _ in cases])
    assert [result.item() for (result,) in results] == [value for _, value in cases]


def random_graph(maker, number):
    """ONNX text for a chain of exact operations on small integers, and the name of its result."""
    rank = 3
    shape = maker.several(rank, 1, 4)
    values = ", ".join(map(str, maker.several(int(np.prod(shape)), -9, 9)))
    lines = [f"v{number}_0 = Constant<value = int64{shape} {{{values}}}>()"]
    for step in range(1, 9):
        x, axis = f"v{number}_{step - 1}", maker.axis(rank)
        listed = "first" if axis % 2 else "last"
        expression = maker.pick(
            f"{maker.pick('Add', 'Sub', 'Max', 'Min')}({x}, {x})",
            f"{maker.pick('Mul', 'Div', 'Mod')}({x}, three)",
            f"{maker.pick('Neg', 'Abs', 'Identity', 'Trilu')}({x})",
            f"{maker.pick('ReduceSum', 'ReduceMax', 'CumSum')}({x}, {listed})",
            f"Transpose<perm = {maker.rng.permutation(rank).tolist()}>({x})",
            f"Concat<axis = {axis}>({x}, {x})",
            f"Gather<axis = {axis}>({x}, ends)",
            f"Slice({x}, last, far, {listed}, last)",
            f"ArgMax<axis = {axis}>({x})",
            f"Reshape({x}, column)",
        )
        lines.append(f"v{number}_{step} = {expression}")
    return lines, f"v{number}_8"


def test_random_graphs_fold_completely(rwc):
    maker = Maker(SEED)
    graphs = [random_graph(maker, number) for number in range(5 * TRIALS)]
    outputs = ", ".join(f"int64[?, ?, ?] {name}" for _, name in graphs)
    body = "\n".join(line for lines, _ in graphs for line in lines)
    text = f"""chains () => ({outputs})
        <int64 three = {{3}}, int64[1] first = {{0}}, int64[1] last = {{-1}},
         int64[1] far = {{-999}}, int64[2] ends = {{-1, 0}}, int64[3] column = {{0, -1, 1}}>
        {{ {body} }}"""
    assert not count_ops(rwc.apply(text, rules="builtin fold_constants"))

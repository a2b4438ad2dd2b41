"""Inference, against ONNX's node tests and against ONNX Runtime on random graphs."""

import itertools
import os
import random

import numpy as np
import onnx

import judge
import shapes
from node_cases import node_cases
from random_shapes import INPUTS, RandomGraph
from support import ROOT, RWC

TOOL = RWC.parent / "dump_types"
# For a longer search, as in RWC_SHAPE_SEEDS=20000.
SEEDS = int(os.environ.get("RWC_SHAPE_SEEDS", "80"))
# What onnx.shape_inference knows and rwc leaves unknown on purpose.
LEFT_UNKNOWN = {
    # ONNX Runtime gives these another shape than the specification does.
    "test_averagepool_1d_dilations_same_lower": ["axis 2"],
    "test_averagepool_1d_dilations_same_upper": ["axis 2"],
    # It depends on the trip count: onnx takes it from a declaration in the body.
    "test_loop11": ["axis 1"],
}


def infer_all(models, folder):
    paths = [folder / f"{index}.onnx" for index in range(len(models))]
    for model, path in zip(models, paths, strict=True):
        path.write_bytes(model.SerializeToString())
    answers = shapes.infer(TOOL, paths)
    assert [answer for answer in answers if "error" in answer or answer["unstable"]] == []
    return [answer["values"] for answer in answers]


def gaps(declared, inferred, actual):
    """What a TypeProto says, rightly, that inference did not find."""
    if declared.HasField("sequence_type") and actual:
        yield from gaps(declared.sequence_type.elem_type, inferred.get("element", {}), actual[0])
    if not declared.HasField("tensor_type"):
        return
    if declared.tensor_type.elem_type and not inferred.get("dtype"):
        yield "element type"
    dims = declared.tensor_type.shape.dim
    if not declared.tensor_type.HasField("shape") or len(dims) != actual.ndim:
        return
    if "dims" not in inferred:
        yield "rank"
        return
    for axis, (dim, found) in enumerate(zip(dims, inferred["dims"], strict=True)):
        if dim.HasField("dim_value") and dim.dim_value == actual.shape[axis] != found:
            yield f"axis {axis}"


def with_constant_inputs(case):
    """The model with its small inputs as initializers, so that shapes given as data are known."""
    model = shapes.erased(case.model)
    del model.graph.input[:]
    for declared, value in zip(case.model.graph.input, case.inputs, strict=True):
        if declared.type.HasField("tensor_type") and value.size <= 16:
            model.graph.initializer.append(onnx.numpy_helper.from_array(value, declared.name))
        else:
            model.graph.input.append(declared)
    return model


def check_node_cases(prepare, folder):
    """Returns the contradictions, and what only onnx.shape_inference knows."""
    cases = node_cases()
    models = [prepare(case) for case in cases]
    wrong, missed = [], {}
    for case, model, types in zip(cases, models, infer_all(models, folder), strict=True):
        names = [value.name for value in [*case.model.graph.input, *model.graph.output]]
        values = dict(zip(names, case.inputs + case.outputs, strict=True))
        wrong += [f"{case.name}: {fault}" for fault in shapes.contradictions(types, values)]
        for output in onnx.shape_inference.infer_shapes(model, data_prop=True).graph.output:
            if found := list(gaps(output.type, types[output.name], values[output.name])):
                missed[case.name] = found
    assert len(cases) > 1500
    return wrong, missed


def test_node_cases(tmp_path):
    wrong, missed = check_node_cases(lambda case: shapes.erased(case.model), tmp_path)
    assert wrong == []
    assert missed == LEFT_UNKNOWN


def test_node_cases_with_constant_inputs(tmp_path):
    wrong, missed = check_node_cases(with_constant_inputs, tmp_path)
    assert wrong == []
    assert missed == LEFT_UNKNOWN


def test_onnx_runtime_still_differs_on_dilated_same_pooling(tmp_path):
    [case] = (c for c in node_cases() if c.name == "test_averagepool_1d_dilations_same_upper")
    onnx.save(case.model, tmp_path / "pool.onnx")
    feed = {case.model.graph.input[0].name: case.inputs[0]}
    [values] = shapes.run_exposed(tmp_path / "pool.onnx", [feed])
    assert values[case.model.graph.output[0].name].shape != case.outputs[0].shape


def test_random_graphs_agree_with_onnx_runtime(tmp_path):
    graphs = [RandomGraph(seed) for seed in range(SEEDS)]
    models = [graph.model() for graph in graphs]
    runs = 0
    for seed, (graph, types) in enumerate(zip(graphs, infer_all(models, tmp_path), strict=True)):
        for values in shapes.run_exposed(tmp_path / f"{seed}.onnx", graph.feeds()):
            runs += 1
            faults = shapes.contradictions(types, values)
            assert faults == [], f"seed {seed}\n{onnx.printer.to_text(models[seed])}"
    assert runs >= 4 * SEEDS


def test_rewritten_random_graphs_agree_at_every_size(rwc):
    runs = 0
    for seed in range(SEEDS):
        graph = RandomGraph(seed)
        if graph.is_undefined(graph.values):
            continue  # Its fault may be in plain view once it is rewritten, and fail the loading.
        onnx.save(graph.model(), rwc.folder / "exposed.onnx")
        originals = list(shapes.run_exposed(rwc.folder / "exposed.onnx", graph.feeds()))
        if not originals:
            continue  # ONNX Runtime's own inference refuses it.
        onnx.save(graph.model(last_only=True), rwc.folder / "in.onnx")
        rwc("apply", "in.onnx", "-o", "out.onnx")
        session = judge.open_session(rwc.folder / "out.onnx")
        names = [output.name for output in session.get_outputs()]
        for values in originals:
            if not graph.leaves_a_gap(values):
                runs += 1
                feed = {name: values[name] for name in INPUTS}
                want = [values[name] for name in names]
                assert judge.difference(want, session.run(names, feed), judge.Hints()) is None, seed
    assert runs >= 4 * SEEDS


def test_traps_are_not_contradicted(tmp_path):
    paths = sorted((ROOT / "tests" / "traps").rglob("*.onnxtxt"))
    results = [shapes.measure(TOOL, path, tmp_path) for path in paths]
    assert list(itertools.chain.from_iterable(faults for _, faults in results)) == []
    assert sum(counts["runs"] > 0 for counts, _ in results) > 80


def test_the_checker_sees_a_contradiction(tmp_path):
    graph = RandomGraph(0)
    [types] = infer_all([graph.model()], tmp_path)
    feed = next(graph.feeds())
    assert shapes.contradictions(types, feed) == []
    assert shapes.contradictions(types, feed | {"x": feed["x"][..., 1:]}) != []
    assert shapes.contradictions(types, feed | {graph.nodes[-1].output[0]: feed["x"][1:]}) != []


def test_invalid_attributes_and_constants_do_no_harm(tmp_path):
    """Most of its worth is under the sanitizers."""
    chance = random.Random(0)
    extremes = [0, 1, -1, 2, -2, 5, 64, 65, -65, 2**31, 2**62, 2**63 - 1, -(2**63) + 1, -(2**63)]

    def spoil(numbers):
        return [chance.choice(extremes) if chance.random() < 0.4 else n for n in numbers]

    models = [with_constant_inputs(case) for case in node_cases() if "expanded" not in case.name]
    models += [RandomGraph(seed).model() for seed in range(SEEDS // 5)] * 10
    models = [shapes.erased(model) for model in models]
    for graph in (model.graph for model in models):
        for attribute in (attribute for node in graph.node for attribute in node.attribute):
            if attribute.type == attribute.INT:
                [attribute.i] = spoil([attribute.i])
            attribute.ints[:] = spoil(attribute.ints[: chance.choice([1, 99, 99])])
        for tensor in (t for t in graph.initializer if t.data_type == t.INT64):
            tensor.raw_data = np.int64(spoil(np.frombuffer(tensor.raw_data, np.int64))).tobytes()
        for shape in (value.type.tensor_type.shape for value in graph.input):
            if shape.dim and chance.random() < 0.3:
                del shape.dim[chance.randrange(len(shape.dim)) :]
            for dim in (dim for dim in shape.dim if dim.dim_value):
                [dim.dim_value] = spoil([dim.dim_value])
    for types in infer_all(models, tmp_path):
        dims = [dim for inferred in types.values() for dim in inferred.get("dims", [])]
        assert not any(isinstance(dim, int) and dim < 0 for dim in dims)

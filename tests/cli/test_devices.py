"""Device configurations follow the nodes and values that they describe."""

import onnx
import pytest

from model_files import weights


def configure(node, stage=None, **axes):
    config = node.device_configurations.add(configuration_id="c", pipeline_stage=stage)
    for name, axis in axes.items():
        spec = config.sharding_spec.add(tensor_name=name, device=[0, 1])
        spec.sharded_dim.add(axis=axis).simple_sharding.add(num_shards=2)


def build(body, outputs="float[4,4] y", opset=21, functions=""):
    model = onnx.parser.parse_model(
        f'<ir_version: 11, opset_import: ["": {opset}, "f": 1]>'
        f"g (float[4,4] a) => ({outputs}) {{ {body} }} {functions}"
    )
    model.graph.initializer.extend([weights("w", (4, 4)), weights("b", 4)])
    model.configuration.add(name="c", num_devices=2)
    return model


def rewritten(rwc, model, *flags):
    """For each node: its operator, its stage, and the sharded axis of each operand by position."""
    rwc("apply", *flags, rwc.model(model), "-o", "out.onnx")
    found = []
    for node in onnx.load(rwc.folder / "out.onnx").graph.node:
        (config,) = node.device_configurations
        operands = [*node.input, *node.output]
        axes = {operands.index(s.tensor_name): s.sharded_dim[0].axis for s in config.sharding_spec}
        assert len(axes) == len(config.sharding_spec)
        found.append((node.op_type, config.pipeline_stage, axes))
    return found


def test_a_spec_follows_its_operand(rwc):
    model = build("t = Transpose(a) u = Transpose(t) y = Relu(u)")
    configure(model.graph.node[2], 1, u=1, y=0)
    assert rewritten(rwc, model) == [("Relu", 1, {0: 1, 1: 0})]


def test_a_fused_node_inherits_what_goes_in_and_out(rwc):
    model = build("t = MatMul(a, w) y = Add(t, b)")
    configure(model.graph.node[0], 2, w=1, t=1)
    configure(model.graph.node[1], 2, t=1, b=0, y=1)
    assert rewritten(rwc, model) == [("Gemm", 2, {1: 1, 2: 0, 3: 1})]


@pytest.mark.parametrize(("stage", "axis"), [(2, 1), (1, 0)])
def test_nothing_fuses_across_a_transfer(rwc, stage, axis):
    model = build("t = MatMul(a, w) y = Add(t, b)")
    configure(model.graph.node[0], 1, t=1)
    configure(model.graph.node[1], stage, t=axis)
    assert rewritten(rwc, model) == [("MatMul", 1, {2: 1}), ("Add", stage, {0: axis})]


@pytest.mark.parametrize(("axis", "count"), [(0, 1), (1, 2)])
@pytest.mark.parametrize("twin", ["j = Identity(i)", "j = Relu(a)"])
def test_two_operands_become_one_only_if_they_are_sharded_alike(rwc, twin, axis, count):
    model = build(f"i = Relu(a) {twin} y = Sub(i, j)")
    configure(model.graph.node[2], i=0, j=axis)
    rwc("apply", rwc.model(model), "-o", "out.onnx")
    node = onnx.load(rwc.folder / "out.onnx").graph.node[-1]
    assert len(set(node.input)) == len(node.device_configurations[0].sharding_spec) == count


def test_a_sharded_weight_is_not_made_anew(rwc):
    model = build("t = MatMul(a, w) y = Mul(t, b)")
    configure(model.graph.node[0], 1)
    configure(model.graph.node[1], 1)
    assert rewritten(rwc, model) == [("MatMul", 1, {})]
    model.graph.node[0].ClearField("device_configurations")
    configure(model.graph.node[0], 1, w=1)
    assert rewritten(rwc, model) == [("MatMul", 1, {1: 1}), ("Mul", 1, {})]


def test_a_sharded_constant_is_not_folded(rwc):
    model = build("t = Sin(w) y = Max(a, t)")
    configure(model.graph.node[0], 1, w=0)
    configure(model.graph.node[1], 1)
    assert rewritten(rwc, model) == [("Sin", 1, {0: 0}), ("Max", 1, {})]


@pytest.mark.parametrize(("stage", "count"), [(1, 2), (2, 3)])
def test_duplicates_merge_only_within_a_stage(rwc, stage, count):
    model = build("s = Sin(a) t = Sin(a) y = Pow(s, t)")
    configure(model.graph.node[0], 1)
    configure(model.graph.node[1], stage)
    configure(model.graph.node[2], 2, s=0, t=0)
    assert len(rewritten(rwc, model)) == count


def test_an_inlined_body_takes_the_stage_of_its_call(rwc):
    function = '<domain: "f", opset_import: ["": 21]> F (p) => (r) { q = Sin(p) r = Cos(q) }'
    model = build("y = f.F(a)", functions=function)
    configure(model.graph.node[0], 3, a=0, y=1)
    configure(model.functions[0].node[0], q=1)
    rules = rwc.write("inline.rw", "builtin inline_functions")
    assert rewritten(rwc, model, "-r", rules) == [("Sin", 3, {0: 0, 1: 1}), ("Cos", 3, {1: 1})]


def test_an_expanded_operator_passes_its_configuration_on(rwc):
    model = build("y = f.Wave(a)")
    configure(model.graph.node[0], 3, a=0, y=1)
    rules = rwc.write("wave.rw", 'domain f = "f" version 1\nop f::Wave(x) means Cos(Sin(x))')
    found = rewritten(rwc, model, "-r", rules, "--expand", "f")
    assert found == [("Sin", 3, {0: 0}), ("Cos", 3, {1: 1})]


def test_nodes_that_a_higher_opset_needs_take_the_stage(rwc):
    model = build("y = Softmax<axis = 0>(a)", opset=11)
    configure(model.graph.node[0], 3, a=0, y=1)
    found = rewritten(rwc, model, "-r", rwc.write("empty.rw", ""), "--opset", "21")
    assert found == [("Flatten", 3, {0: 0}), ("Softmax", 3, {}), ("Reshape", 3, {2: 1})]

"""With no rules, a model comes out as the same message. One that is not valid is refused."""

import numpy as np
import onnx
import pytest
from onnx import AttributeProto, TensorProto, helper

from model_files import (
    FLOAT,
    assert_kept,
    assert_refused,
    copied,
    copy,
    field,
    graph_of,
    info,
    model_of,
    node,
    relu_model,
    weighted_model,
    weights,
)
from support import ROOT, parse

# A number, a string, both fixed widths and a group, under numbers that ONNX does not use.
UNKNOWN = (
    b"\xa0\x06\x07" + field(101, b"new") + b"\xb5\x06abcd\xb9\x06abcdefgh\xc3\x06\x08\x01\xc4\x06"
)


def sparse(name):
    indices = helper.make_tensor("", TensorProto.INT64, [1], [1])
    return helper.make_sparse_tensor(weights(name, 1), indices, [2])


def branch(nodes, output, **fields):
    return graph_of(nodes, inputs="", outputs=output, **fields)


def if_node(output, then_branch, else_branch=None):
    return node("If", "x", output, then_branch=then_branch, else_branch=else_branch or then_branch)


def function(name, nodes, **fields):
    imports = [helper.make_opsetid("", 18), helper.make_opsetid("local", 1)]
    return helper.make_function("local", name, ["a"], ["b"], nodes, imports, **fields)


def with_functions(*functions):
    model = model_of([node(functions[0].name, "x", "y", domain="local")])
    model.opset_import.add(domain="local", version=1)
    model.functions.extend(functions)
    return model


def messages(message):
    yield message
    for descriptor, value in message.ListFields():
        if descriptor.message_type:
            for item in [value] if hasattr(value, "ListFields") else value:
                yield from messages(item)


def model_with_everything():
    tensor_type = info("", ["n", 2, None]).type
    attrs = {
        "f": 1.5,
        "i": -3,
        "s": b"a\0b",
        "t": weights("t"),
        "sp": sparse("s"),
        "tp": tensor_type,
    }
    attrs["g"] = branch([node("Add", "x w", "inner")], "inner", initializer=[weights("own")])
    custom = node("Odd", "x w thin", "mid unused", domain="acme", **attrs)
    custom.attribute.extend(helper.make_attribute(f"{k}s", [v, v]) for k, v in attrs.items())
    custom.input.extend(["", "x", ""])
    custom.output.append("")
    custom.device_configurations.add(configuration_id="c").sharding_spec.add(tensor_name="mid")

    scale = node("LeakyRelu", "a", "b")
    scale.attribute.add(name="alpha", ref_attr_name="slope", type=AttributeProto.FLOAT)
    defaults = [helper.make_attribute("k", 2), helper.make_attribute("body", attrs["g"])]
    signature = {"attributes": ["slope"], "attribute_protos": defaults, "value_info": [info("b")]}
    model = with_functions(
        function("F", [scale], **signature), function("F", [scale], overload="2")
    )

    graph = model.graph
    graph.node.append(custom)
    graph.initializer.extend([weights("w"), weights("default")])
    graph.sparse_initializer.append(sparse("thin"))
    graph.input.extend([info("default"), helper.make_tensor_sequence_value_info("q", FLOAT, ["n"])])
    graph.input.add(name="table").type.map_type.value_type.CopyFrom(tensor_type)
    graph.value_info.extend(
        [info("unused"), info("stale"), info("mid"), info("w"), info("mid", [-1])]
    )
    graph.quantization_annotation.add(tensor_name="mid").quant_parameter_tensor_names.add(value="w")
    training = model.training_info.add(algorithm=branch([node("Neg", "w", "w2")], "w2"))
    training.update_binding.add(key="w", value="w2")
    model.configuration.add(name="c", num_devices=2)
    for message in list(messages(model)):
        if hasattr(message, "doc_string"):
            message.doc_string = "about it"
        if hasattr(message, "metadata_props"):
            message.metadata_props.add(key="k", value="v")
    return model


def test_everything_is_kept_byte_for_byte(rwc):
    before = rwc.model(model_with_everything())
    copy(rwc, before)
    assert (rwc.folder / "out.onnx").read_bytes() == before.read_bytes()


def test_unknown_fields_are_kept_in_every_message(rwc):
    model = model_with_everything()
    for message in list(messages(model)):
        message.MergeFromString(UNKNOWN)
    assert copied(rwc, model).SerializeToString() == model.SerializeToString()


def test_traps_are_kept(rwc):
    traps = [path for path in (ROOT / "tests" / "traps").rglob("*.*") if path.suffix != ".md"]
    assert traps
    for path in traps:
        assert_kept(rwc, parse(path.read_text()))


def test_every_element_type_is_kept_in_both_forms(rwc):
    model = relu_model()
    for name, dtype in TensorProto.DataType.items()[1:]:
        items = np.array([b"a"] * 5 if name == "STRING" else [1] * 5)
        items = items.astype(helper.tensor_dtype_to_np_dtype(dtype))
        model.graph.initializer.append(helper.make_tensor(name, dtype, [5], items))
        model.graph.initializer.append(onnx.numpy_helper.from_array(items, f"raw {name}"))
    model.graph.initializer.add(name="future", data_type=99, dims=[7], raw_data=b"abc")
    model.graph.initializer.add(name="empty", data_type=FLOAT, dims=[0, 3])
    assert_kept(rwc, model)


def test_odd_imports_are_kept(rwc):
    nodes = [
        node("Relu", "x", "t", domain="ai.onnx"),
        node("Gelu", "t", "y", domain="com.microsoft"),
    ]
    model = model_of(nodes, opset=11)
    model.opset_import.add(domain="ai.onnx", version=17)
    assert_kept(rwc, model)


def test_old_files_are_kept(rwc):
    stored = [weights("a"), weights("unlisted"), weights("b")]
    model = model_of([node("Elu", "x", "y", alpha=2.0)], 3, 8, inputs="b x a", initializer=stored)
    model.graph.node[0].attribute[0].ClearField("type")
    assert_kept(rwc, model)
    model.ir_version = 2
    model.ClearField("opset_import")
    assert_kept(rwc, model)


def test_odd_outputs_and_scopes_are_kept(rwc):
    shadowing = graph_of([node("Neg", "x", "t")], outputs="t", value_info=[info("y0")])
    nodes = [
        node("Relu", "x", "y0"),
        if_node("y", branch([], "y0"), branch([node("Abs", "y0", "t")], "t")),
        node("Scan", "x", "z", body=shadowing, num_scan_inputs=1),
    ]
    model = model_of(nodes, outputs="y x y w", initializer=[weights("w")])
    model.graph.output[2].doc_string = "the second time"
    assert_kept(rwc, model)


def test_names_may_hold_any_bytes(rwc):
    names = ["a", "a\0", "a\0b", "QQ", "QR", "\x1b[2J"]
    chain = zip(["x", *names], [*names, "y"], strict=True)
    nodes = [helper.make_node("Neg", [a], [b], name=b) for a, b in chain]
    data = model_of(nodes).SerializeToString().replace(b"QQ", b"a\xc0").replace(b"QR", b"\xc0\x80")
    assert_kept(rwc, data)


def test_split_and_unpacked_fields_are_kept(rwc):
    one = np.float32(1).tobytes()
    tensor = field(8, b"w") + field(4, one) + field(1, b"\x03") + b"\x25" + one + b"\x10\x01"
    tensor += field(4, one)
    attr = field(8, b"\x01\x02") + b"\x40\x03" + field(1, b"axes")
    odd = field(9, field(1, b"k")) + field(4, b"Odd") + field(5, attr) + field(6, b"doc")
    odd += field(2, b"z") + field(1, b"w")
    more_graph = field(7, field(1, odd) + field(5, tensor))
    assert_kept(rwc, relu_model().SerializeToString() + more_graph)


def test_unsorted_nodes_are_sorted_stably(rwc):
    reads_late = if_node("y", branch([node("Neg", "late", "t")], "t"))
    nodes = [node("Abs", "x", "a"), reads_late, node("Exp", "x", "b"), node("Relu", "a", "late")]
    assert list(copied(rwc, model_of(nodes)).graph.node) == [nodes[i] for i in (0, 3, 1, 2)]


def test_a_long_backward_chain_is_sorted(rwc):
    count = 50_000
    nodes = [node("Neg", f"v{i}", f"v{i + 1}") for i in range(count)]
    after = copied(rwc, model_of(nodes[::-1], inputs="v0", outputs=f"v{count}"))
    assert list(after.graph.node) == nodes


def nested(depth):
    """Raw bytes, since protobuf's own parsers stop at a smaller depth."""
    graph = b""
    for _ in range(depth):
        graph = field(1, field(4, b"Nest") + field(5, field(1, b"body") + field(6, graph)))
    return graph


def test_nesting_has_a_limit(rwc):
    header = b"\x08\x08" + field(8, b"\x10\x12")
    assert_refused(rwc, header + field(7, nested(101)), "nested more than 100 deep")
    in_training = header + field(7, b"") + field(20, field(2, nested(3000)))
    assert_refused(rwc, in_training, "nested more than 400 deep")
    copy(rwc, rwc.write("in.onnx", header + field(7, nested(100))))
    assert nested(100) in (rwc.folder / "out.onnx").read_bytes()


def with_tensor(**fields):
    return model_of([node("Relu", "x", "y")], initializer=[TensorProto(name="w", **fields)])


def with_attrs(*attrs):
    model = relu_model()
    model.graph.node[0].attribute.extend(attrs)
    return model


def without(name):
    model = relu_model()
    model.ClearField(name)
    return model


def call(name):
    return [node(name, "a", "b", domain="local")]


FAULTS = {
    "it is empty": b"",
    "Git LFS pointer": b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 1\n",
    "zip archive": b"PK\x03\x04\x14\0\0\0",
    "TFLite": b"\x1c\0\0\0TFL3\0\0",
    "ORT format": b"\x14\0\0\0ORTM\0\0",
    "it is text": b"<!DOCTYPE html>\n<title>Not found</title>\n",
    "some other format": bytes(64),
    "cut short after 5000 bytes": weighted_model().SerializeToString()[:5000],
    "damaged at byte 4": b"\x08\x08" + field(7, b"\x0a\x7f") + field(8, b"\x10\x12"),
    "no graph": without("graph"),
    "no operator set": without("opset_import"),
    "no IR version": without("ir_version"),
    "reads 'ghost\\x1b', which nothing defines": model_of([node("Relu", "ghost\x1b", "y")]),
    "nothing defines the output 'y'": model_of([]),
    "'y' is defined more than once": model_of([node("Relu", "x", "y")] * 2),
    "'x' is defined more than once": model_of([node("Relu", "x", "y")], inputs="x x"),
    "cycle through 't'": model_of([node("Neg", "y", "t"), node("Neg", "t", "y")]),
    "cycle through 'y'": model_of([if_node("y", branch([node("Neg", "y", "t")], "t"))]),
    "has no operator": model_of([node("", "x", "y")]),
    "'k' more than once": with_attrs(*(helper.make_attribute(k, 1) for k in "kk")),
    "'z' more than once": with_attrs(*(helper.make_attribute(k, 1) for k in "abcdefghijklmnopqzz")),
    "'t' has no value": with_attrs(AttributeProto(name="t", type=AttributeProto.TENSOR)),
    "holds 7 bytes": with_tensor(data_type=FLOAT, dims=[2], raw_data=bytes(7)),
    "holds 3 numbers": with_tensor(data_type=TensorProto.INT64, dims=[2], int64_data=[1, 2, 3]),
    "holds 0 numbers": with_tensor(data_type=FLOAT, dims=[2**40]),
    "holds 0 strings": with_tensor(data_type=TensorProto.STRING, dims=[1]),
    "negative or impossibly large": with_tensor(data_type=FLOAT, dims=[2**40, 2**40]),
    "'F' is recursive": with_functions(function("F", call("G")), function("G", call("F"))),
    "'F' is defined more than once": with_functions(*[function("F", call("G"))] * 2),
}


@pytest.mark.parametrize("cause", FAULTS)
def test_a_fault_is_named(rwc, cause):
    assert_refused(rwc, FAULTS[cause], cause)


def test_a_folder_or_a_missing_file_is_named(rwc):
    assert "it is a folder" in copy(rwc, ".", status=3).stderr
    assert "No such file" in copy(rwc, "missing.onnx", status=3).stderr


def test_standard_input_and_output(rwc):
    data = weighted_model(100_000).SerializeToString()
    assert copy(rwc, "-", "-", stdin=data, binary=True).stdout == data
    assert copy(rwc, rwc.write("in.onnx", data), "-", binary=True).stdout == data
    assert "standard input" in copy(rwc, "-", stdin=data[:99], status=3).stderr

"""Helpers for the tests of model files: small models, raw protobuf, and copying with no rules."""

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

FLOAT = TensorProto.FLOAT


def info(name, shape=(2,), dtype=FLOAT):
    return helper.make_tensor_value_info(name, dtype, shape)


def node(op_type, inputs, outputs, **attrs):
    """Inputs and outputs are words in a string."""
    return helper.make_node(op_type, inputs.split(), outputs.split(), **attrs)


def weights(name, count=2, seed=0):
    return numpy_helper.from_array(np.random.default_rng(seed).random(count, np.float32), name)


def graph_of(nodes, inputs="x", outputs="y", shape=(2,), **fields):
    ends = ([info(name, shape) for name in names.split()] for names in (inputs, outputs))
    return helper.make_graph(nodes, "g", *ends, **fields)


def model_of(nodes, ir_version=10, opset=18, **fields):
    imports = [helper.make_opsetid("", opset)]
    return helper.make_model(
        graph_of(nodes, **fields), opset_imports=imports, ir_version=ir_version
    )


def relu_model():
    return model_of([node("Relu", "x", "y")])


def weighted_model(count=20_000, seed=0):
    stored = [weights("w", count, seed)]
    return model_of([node("Add", "x w", "y")], shape=[count], initializer=stored)


def varint(number):
    return bytes([number]) if number < 128 else bytes([number % 128 + 128]) + varint(number >> 7)


def heading(number, size):
    """What comes before the bytes of a string or a message."""
    return varint(number << 3 | 2) + varint(size)


def field(number, contents):
    return heading(number, len(contents)) + contents


def arguments(rwc, source, target, *flags):
    return ["apply", "-q", "-r", rwc.write("empty.rw", ""), *flags, source, "-o", target]


def copy(rwc, source, target="out.onnx", *flags, **options):
    """Runs `apply` with no rules."""
    return rwc(*arguments(rwc, source, target, *flags), **options)


def as_bytes(model):
    return model if isinstance(model, bytes) else model.SerializeToString()


def copied(rwc, model):
    copy(rwc, rwc.write("in.onnx", as_bytes(model)))
    return onnx.load(rwc.folder / "out.onnx")


def assert_kept(rwc, model):
    assert copied(rwc, model) == onnx.ModelProto.FromString(as_bytes(model))


def assert_refused(rwc, model, cause):
    result = copy(rwc, rwc.write("in.onnx", as_bytes(model)), status=3)
    assert cause in result.stderr
    assert "in.onnx" in result.stderr
    assert not (rwc.folder / "out.onnx").exists()


def move_out(tensor, path, **entries):
    """Appends a tensor's data to a file. An entry that is None is left out."""
    with path.open("ab") as file:
        place = {"location": path.name, "offset": file.tell(), "length": len(tensor.raw_data)}
        file.write(tensor.raw_data)
    tensor.ClearField("raw_data")
    tensor.data_location = TensorProto.EXTERNAL
    for key, value in {**place, **entries}.items():
        if value is not None:
            tensor.external_data.add(key=key, value=str(value))


def save_external(path, data_name, seed=0, **entries):
    """Saves weighted_model with its weights in another file, and returns their bytes."""
    path.parent.mkdir(parents=True, exist_ok=True)
    model = weighted_model(seed=seed)
    data = model.graph.initializer[0].raw_data
    move_out(model.graph.initializer[0], path.parent / data_name, **entries)
    path.write_bytes(model.SerializeToString())
    return data


def loaded_weights(path):
    return onnx.load(path).graph.initializer[0].raw_data


def place_of(tensor):
    return {entry.key: entry.value for entry in tensor.external_data}


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def tensors(message):
    if isinstance(message, TensorProto):
        yield message
    for descriptor, value in message.ListFields():
        if descriptor.message_type:
            for item in [value] if hasattr(value, "ListFields") else value:
                yield from tensors(item)


def model_with_tensors_everywhere(count):
    seeds = iter(range(99))

    def tensor(name=""):
        return weights(name, count, next(seeds))

    def sparse(name):
        indices = numpy_helper.from_array(np.arange(count))
        return helper.make_sparse_tensor(tensor(name), indices, [count])

    def inner():
        return graph_of([], inputs="", outputs="own", initializer=[tensor("own")])

    nodes = [node("Odd", "x", "y", domain="a", t=tensor(), ts=[tensor()], s=sparse(""), g=inner())]
    model = model_of(nodes, initializer=[tensor("w")], sparse_initializer=[sparse("thin")])
    body = [node("Constant", "", "b", value=tensor())]
    defaults = [helper.make_attribute("k", tensor())]
    model.functions.append(
        helper.make_function("a", "F", [], ["b"], body, model.opset_import, [], defaults)
    )
    model.training_info.add(initialization=inner())
    return model

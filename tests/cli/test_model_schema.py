"""grammar/onnx.proto describes the same format as the onnx package."""

import subprocess

import onnx
from google.protobuf import descriptor_pb2, descriptor_pool

from support import ROOT


def describe(message, found):
    """Adds the fields of a message, and of all that it can hold, to `found`."""
    if message.full_name in found:
        return found
    fields = found[message.full_name] = {}
    for field in message.fields:
        fields[field.number] = {
            "name": field.name,
            "type": field.type,
            "repeated": field.is_repeated,
            "packed": field.GetOptions().packed,
            "oneof": field.containing_oneof and field.containing_oneof.name,
            "message": field.message_type and field.message_type.full_name,
            "values": field.enum_type and {v.name: v.number for v in field.enum_type.values},
        }
        if field.message_type:
            describe(field.message_type, found)
    fields["enums"] = {e.name: {v.name: v.number for v in e.values} for e in message.enum_types}
    return found


def test_every_field_agrees(tmp_path):
    compiled = tmp_path / "onnx.descriptors"
    command = ["protoc-c", f"--descriptor_set_out={compiled}", "onnx.proto"]
    subprocess.run(command, cwd=ROOT / "grammar", check=True)
    pool = descriptor_pool.DescriptorPool()
    pool.Add(descriptor_pb2.FileDescriptorSet.FromString(compiled.read_bytes()).file[0])
    ours = describe(pool.FindMessageTypeByName("onnx.ModelProto"), {})
    assert ours == describe(onnx.ModelProto.DESCRIPTOR, {})

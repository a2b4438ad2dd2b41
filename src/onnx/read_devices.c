/* Ties a node's sharding specs to its operands, so that they follow edits of the graph. */
#include "graph/devices.h"
#include "onnx/reader.h"

/* Writers put the name first. */
static Bytes without_name(Bytes message) {
    Bytes rest = message;
    Field field;
    return wire_next(&rest, &field) && field.tag == PB_SHARDING_SPEC_TENSOR_NAME ? rest : message;
}

static Sharding read_sharding(Reader *reader, const Scope *scope, Bytes message) {
    Bytes name = wire_find(message, PB_SHARDING_SPEC_TENSOR_NAME);
    const Value *value = scope_find_outward(reader, scope, name);
    if (value && node_has_operand(scope->current, value))
        return (Sharding){value, without_name(message)};
    if (name.size > 0)
        VECTOR_PUSH(reader->context, &reader->mentions, name);
    return (Sharding){NULL, message};
}

void read_device_config(Reader *reader, const Scope *scope, Bytes message) {
    DeviceConfig *config = NEW(reader->arena, DeviceConfig);
    config->message = message;
    for (Field field; wire_next(&message, &field);) {
        if (field.tag == PB_NODE_DEVICE_CONFIGURATION_CONFIGURATION_ID) {
            config->id = field.bytes;
        } else if (field.tag == PB_NODE_DEVICE_CONFIGURATION_PIPELINE_STAGE) {
            config->stage = field.number;
            config->has_stage = true;
        } else if (field.tag == PB_NODE_DEVICE_CONFIGURATION_SHARDING_SPEC) {
            ARENA_PUSH(reader->arena, &config->shardings,
                       read_sharding(reader, scope, field.bytes));
        }
    }
    DeviceConfig **end = &scope->current->devices;
    while (*end)
        end = &(*end)->next;
    *end = config;
    reader->model->has_devices = true;
}

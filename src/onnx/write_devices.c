/* A node's device configurations, with the names that its operands have now. */
#include "graph/devices.h"
#include "onnx/writer.h"

static void write_sharding(Writer *writer, const Sharding *sharding) {
    Rest rest = {&onnx__sharding_spec_proto__descriptor, sharding->message,
                 sharding->value ? FIELD_BIT(PB_SHARDING_SPEC_TENSOR_NAME) : 0};
    size_t message = encoder_begin(&writer->encoder, PB_NODE_DEVICE_CONFIGURATION_SHARDING_SPEC);
    if (sharding->value)
        encode_name(&writer->encoder, PB_SHARDING_SPEC_TENSOR_NAME,
                    writer_name_of(writer, sharding->value));
    write_rest(writer, &rest);
    encoder_end(&writer->encoder, message);
}

void write_device_configs(Writer *writer, const Node *node) {
    for (const DeviceConfig *config = node->devices; config; config = config->next) {
        Rest rest = {&onnx__node_device_configuration_proto__descriptor, config->message,
                     FIELD_BIT(PB_NODE_DEVICE_CONFIGURATION_SHARDING_SPEC) |
                         FIELD_BIT(PB_NODE_DEVICE_CONFIGURATION_PIPELINE_STAGE)};
        size_t message = encoder_begin(&writer->encoder, PB_NODE_DEVICE_CONFIGURATIONS);
        write_rest_before(writer, &rest, PB_NODE_DEVICE_CONFIGURATION_SHARDING_SPEC);
        for (size_t i = 0; i < config->shardings.count; i++) {
            const Sharding *sharding = &config->shardings.items[i];
            if (!sharding->value || node_has_operand(node, sharding->value))
                write_sharding(writer, sharding);
        }
        if (config->has_stage)
            encode_number(&writer->encoder, PB_NODE_DEVICE_CONFIGURATION_PIPELINE_STAGE,
                          config->stage);
        write_rest(writer, &rest);
        encoder_end(&writer->encoder, message);
    }
}

/* The outermost message of a model, with its imports and functions. */
#include "onnx/writer.h"

/* For a function that needs Constant nodes, in a model that uses no standard operator. */
enum { CONSTANT_OPSET = 13 };

static void write_import(Writer *writer, uint32_t tag, const Import *import, Bytes source) {
    size_t message = encoder_begin(&writer->encoder, tag);
    Rest rest = {&onnx__operator_set_id_proto__descriptor, source,
                 FIELD_BIT(PB_OPERATOR_SET_ID_VERSION)};
    if (!source.data)
        encode_name(&writer->encoder, PB_OPERATOR_SET_ID_DOMAIN, import->domain);
    write_rest_before(writer, &rest, PB_OPERATOR_SET_ID_VERSION);
    encode_number(&writer->encoder, PB_OPERATOR_SET_ID_VERSION, (uint64_t)import->version);
    write_rest(writer, &rest);
    encoder_end(&writer->encoder, message);
    /* Whoever builds a model in memory chooses its IR version along with its opsets. */
    bool is_as_read = import->source && import->source->version == import->version;
    writer_need(writer, IR_IMPORTS);
    if (tag == PB_MODEL_OPSET_IMPORT && writer->model->source && !is_as_read)
        writer_need_opset(writer, import);
}

/* An import that the file only implied stays so until something new depends on it. */
static bool stays_implied(const Writer *writer, const Import *import) {
    const ImportSource *source = import->source;
    if (!source || source->message.data || source->version != import->version)
        return false;
    return *import->domain ? !writer->needs_implied_import : writer->ir_version < IR_IMPORTS;
}

/* A domain that the source repeats is repeated here, and every copy gets a changed version. */
static void write_imports(Writer *writer, uint32_t tag, const ImportList *imports,
                          const ImportSource *sources) {
    Context *context = writer->model->context;
    Map kept = {0};
    Map written = {0};
    for (size_t i = 0; i < imports->count; i++)
        map_put_text(context, &kept, imports->items[i].domain, &imports->items[i]);
    for (const ImportSource *source = sources; source; source = source->next) {
        Import *import = map_get_text(&kept, source->domain);
        if (!import)
            continue;
        if (import->source && import->source->version == import->version)
            encode_bytes(&writer->encoder, tag, source->message);
        else
            write_import(writer, tag, import, source->message);
        map_put(context, &written, import, import);
    }
    for (size_t i = 0; i < imports->count; i++) {
        const Import *import = &imports->items[i];
        if (!map_get(&written, import) &&
            !(tag == PB_MODEL_OPSET_IMPORT && stays_implied(writer, import)))
            write_import(writer, tag, import, (Bytes){0});
    }
    map_free(context, &kept);
    map_free(context, &written);
}

static bool has_default(const Attr *attr) {
    return attr->kind != ATTR_UNDEFINED || attr->source;
}

static void write_signature(Writer *writer, const Function *function) {
    Encoder *encoder = &writer->encoder;
    const Graph *body = function->body;
    for (size_t i = 0; i < body->inputs.count; i++)
        if (!body->inputs.items[i]->removed)
            encode_name(encoder, PB_FUNCTION_INPUT, writer_name_of(writer, body->inputs.items[i]));
    for (size_t i = 0; i < body->results->input_count; i++)
        encode_name(encoder, PB_FUNCTION_OUTPUT,
                    writer_name_of(writer, node_input(body->results, i)));
    for (size_t i = 0; i < function->attrs.count; i++)
        if (!has_default(&function->attrs.items[i]))
            encode_name(encoder, PB_FUNCTION_ATTRIBUTE, function->attrs.items[i].name);
}

static void write_defaults(Writer *writer, const Function *function) {
    for (size_t i = 0; i < function->attrs.count; i++) {
        const Attr *attr = &function->attrs.items[i];
        if (!has_default(attr))
            continue;
        write_attr(writer, PB_FUNCTION_ATTRIBUTE_PROTO, attr, false);
        if (!function->source)
            writer_need(writer, IR_DEFAULT_ATTRS);
    }
}

static void write_function_imports(Writer *writer, const Function *function) {
    write_imports(writer, PB_FUNCTION_OPSET_IMPORT, &function->imports,
                  function->source ? function->source->imports : NULL);
    if (writer->needs_onnx_import && imports_version(&function->imports, "") == 0) {
        int64_t version = imports_version(&writer->model->imports, "");
        Import import = {.domain = "", .version = version ? version : CONSTANT_OPSET};
        write_import(writer, PB_FUNCTION_OPSET_IMPORT, &import, (Bytes){0});
    }
}

/* The name, domain and overload of a function that was read come from its source. */
static void write_new_key(Writer *writer, const Function *function) {
    writer_need(writer, IR_FUNCTIONS);
    encode_name(&writer->encoder, PB_FUNCTION_NAME, function->name);
    encode_name(&writer->encoder, PB_FUNCTION_DOMAIN, function->domain);
    if (function->overload && *function->overload) {
        writer_need(writer, IR_OVERLOADS);
        encode_name(&writer->encoder, PB_FUNCTION_OVERLOAD, function->overload);
    }
}

static void write_function(Writer *writer, const Function *function) {
    Rest rest = {&onnx__function_proto__descriptor,
                 function->source ? function->source->message : (Bytes){0},
                 FIELD_BIT(PB_FUNCTION_INPUT) | FIELD_BIT(PB_FUNCTION_OUTPUT) |
                     FIELD_BIT(PB_FUNCTION_ATTRIBUTE) | FIELD_BIT(PB_FUNCTION_NODE) |
                     FIELD_BIT(PB_FUNCTION_OPSET_IMPORT) | FIELD_BIT(PB_FUNCTION_ATTRIBUTE_PROTO) |
                     FIELD_BIT(PB_FUNCTION_VALUE_INFO)};
    size_t message = encoder_begin(&writer->encoder, PB_MODEL_FUNCTIONS);
    if (!function->source)
        write_new_key(writer, function);
    write_rest_before(writer, &rest, PB_FUNCTION_INPUT);
    write_signature(writer, function);
    writer->needs_onnx_import = false;
    write_nodes(writer, PB_FUNCTION_NODE, function->body);
    write_rest_before(writer, &rest, PB_FUNCTION_OPSET_IMPORT);
    write_function_imports(writer, function);
    write_rest_before(writer, &rest, PB_FUNCTION_ATTRIBUTE_PROTO);
    write_defaults(writer, function);
    write_value_infos(writer, PB_FUNCTION_VALUE_INFO, function->body);
    write_rest(writer, &rest);
    encoder_end(&writer->encoder, message);
}

static void write_model(Writer *writer) {
    const Model *model = writer->model;
    const ModelSource *source = model->source;
    Rest rest = {&onnx__model_proto__descriptor, source ? source->message : (Bytes){0},
                 FIELD_BIT(PB_MODEL_IR_VERSION) | FIELD_BIT(PB_MODEL_GRAPH) |
                     FIELD_BIT(PB_MODEL_OPSET_IMPORT) | FIELD_BIT(PB_MODEL_FUNCTIONS)};
    writer->needs_implied_import = false;
    encode_number(&writer->encoder, PB_MODEL_IR_VERSION, (uint64_t)writer->ir_version);
    write_rest_before(writer, &rest, PB_MODEL_GRAPH);
    write_graph(writer, PB_MODEL_GRAPH, model->graph);
    write_imports(writer, PB_MODEL_OPSET_IMPORT, &model->imports, source ? source->imports : NULL);
    write_rest_before(writer, &rest, PB_MODEL_FUNCTIONS);
    for (size_t i = 0; i < model->functions.count; i++)
        if (!model->functions.items[i]->removed)
            write_function(writer, model->functions.items[i]);
    write_rest(writer, &rest);
}

Writer writer_new(Model *model) {
    Writer writer = {
        .model = model,
        .arena = {.context = model->context},
        .encoder = {.context = model->context},
        .ir_version = model->ir_version > 0 ? model->ir_version : IR_FREE_INITIALIZERS,
    };
    writer_count_axes(&writer);
    return writer;
}

void writer_free(Writer *writer) {
    VECTOR_FREE(writer->model->context, &writer->encoder.lengths);
    table_free(writer->model->context, &writer->placed);
    map_free(writer->model->context, &writer->axes);
    map_free(writer->model->context, &writer->commonest_axes);
    arena_free(&writer->arena);
}

uint64_t writer_measure(Writer *writer) {
    do {
        /* The version decides how constants are written, so a rise means measuring again. */
        if (writer->ir_version < writer->ir_needed)
            writer->ir_version = writer->ir_needed;
        encoder_start(&writer->encoder, NULL, NULL);
        write_model(writer);
    } while (writer->ir_version < writer->ir_needed);
    return writer->encoder.size;
}

void writer_emit(Writer *writer, Output *output, char *memory) {
    encoder_start(&writer->encoder, output, memory);
    write_model(writer);
}

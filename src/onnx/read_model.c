/* The outermost message of a model file, and the reader's entry points. */
#include "onnx/onnx.h"
#include "onnx/reader.h"
#include "os/path.h"

enum { MAX_ATTEMPTS = 100 };

typedef struct ModelFields {
    BytesList imports;
    BytesList functions;
    BytesList trained; /* The names that training assigns to. */
} ModelFields;

const ImportSource *read_imports(Reader *reader, const BytesList *messages, ImportList *imports) {
    ImportSource *sources = NEW_ARRAY(reader->arena, ImportSource, messages->count);
    Map last = {0};
    ArenaMark mark = arena_mark(&reader->scratch);
    for (size_t i = 0; i < messages->count; i++) {
        Bytes message = messages->items[i];
        const Onnx__OperatorSetIdProto *import =
            reader_unpack(reader, &onnx__operator_set_id_proto__descriptor, message);
        sources[i] = (ImportSource){
            .message = message,
            .domain = reader_domain(reader, wire_find(message, PB_OPERATOR_SET_ID_DOMAIN)),
            .version = import->version,
            .next = i + 1 < messages->count ? &sources[i + 1] : NULL,
        };
        map_put_text(reader->context, &last, sources[i].domain, &sources[i]);
        arena_rewind(&reader->scratch, mark);
    }
    for (const ImportSource *source = sources; source < sources + messages->count; source++)
        if (map_get_text(&last, source->domain) == source)
            ARENA_PUSH(reader->arena, imports, (Import){source->domain, source->version, source});
    map_free(reader->context, &last);
    return messages->count > 0 ? sources : NULL;
}

/* Other formats may by chance be valid protobuf, and a file that is cut short may be too. */
static void require_model(Reader *reader, Bytes bytes) {
    bool has_graph = false;
    bool has_version = false;
    Field field;
    Bytes rest = bytes;
    while (wire_next(&rest, &field)) {
        has_graph |= field.tag == PB_MODEL_GRAPH;
        has_version |= field.tag == PB_MODEL_IR_VERSION;
    }
    if (rest.size == 0 && has_graph && has_version)
        return;
    refuse_text_model(reader, bytes);
    const char *format = file_other_format(bytes);
    if (format)
        reader_fail(reader, "%s", format);
    if (rest.size == 0 && has_graph)
        reader_fail(reader, "it has no IR version");
    if (!has_version && bytes.data[0] != PB_MODEL_IR_VERSION)
        reader_fail(reader, "it is in some other format");
    if (rest.size == 0)
        reader_fail(reader, "it has no graph, so it may be cut short");
    if (TAG_TYPE(field.tag) == WIRE_BYTES && field.number > 0)
        reader_fail(reader, "it is cut short after %zu bytes", bytes.size);
    reader_fail(reader, "it is damaged or cut short at byte %zu", bytes.size - rest.size);
}

static void note_trained(Reader *reader, Bytes training, BytesList *trained) {
    reader->model->has_training_info = true;
    for (Field field; wire_next(&training, &field);)
        if (field.tag == PB_TRAINING_INFO_INITIALIZATION_BINDING ||
            field.tag == PB_TRAINING_INFO_UPDATE_BINDING)
            VECTOR_PUSH(reader->context, trained,
                        wire_find(field.bytes, PB_STRING_STRING_ENTRY_KEY));
}

static void scan_model(Reader *reader, Bytes message, ModelFields *fields) {
    for (Field field; reader_next(reader, &message, &field);) {
        if (field.tag == PB_MODEL_IR_VERSION)
            reader->model->ir_version = (int64_t)field.number;
        else if (field.tag == PB_MODEL_OPSET_IMPORT)
            VECTOR_PUSH(reader->context, &fields->imports, field.bytes);
        else if (field.tag == PB_MODEL_FUNCTIONS)
            VECTOR_PUSH(reader->context, &fields->functions, field.bytes);
        else if (field.tag != PB_MODEL_GRAPH)
            reader_pass_through(reader, &onnx__model_proto__descriptor, &field);
        if (field.tag == PB_MODEL_TRAINING_INFO)
            note_trained(reader, field.bytes, &fields->trained);
    }
}

static void read_versions(Reader *reader, const BytesList *imports) {
    static const ImportSource implied = {.domain = "", .version = 1};
    Model *model = reader->model;
    if (model->ir_version < 1)
        reader_fail(reader, "it has no IR version");
    if (imports->count == 0 && model->ir_version >= IR_IMPORTS)
        reader_fail(reader, "it imports no operator set, so it may be cut short");
    model->source->imports = read_imports(reader, imports, &model->imports);
    if (imports->count == 0)
        ARENA_PUSH(reader->arena, &model->imports, (Import){"", implied.version, &implied});
}

static Model *read_model(Model *model, Bytes bytes, Input *file, const char *folder,
                         const char *label) {
    Reader reader = reader_new(model, label, "model", folder);
    model->source = NEW(&model->arena, ModelSource);
    *model->source = (ModelSource){.message = bytes, .file = file, .size_read = bytes.size};
    require_model(&reader, bytes);
    ModelFields fields = {0};
    scan_model(&reader, bytes, &fields);
    read_versions(&reader, &fields.imports);
    read_functions(&reader, &fields.functions);
    read_main_graph(&reader, reader_submessage(&reader, bytes, PB_MODEL_GRAPH), &fields.trained);
    for (size_t i = 0; i < model->functions.count; i++)
        model->functions.items[i]->pinned = reader.has_opaque_nodes;
    VECTOR_FREE(model->context, &fields.imports);
    VECTOR_FREE(model->context, &fields.functions);
    VECTOR_FREE(model->context, &fields.trained);
    reader_free(&reader);
    return model;
}

typedef struct ReadAttempt {
    Model *model;
    Input *file;
} ReadAttempt;

static void attempt_to_read(void *data) {
    const ReadAttempt *attempt = data;
    Input *file = attempt->file;
    const char *folder = file->path ? path_parent(&attempt->model->arena, file->path) : NULL;
    read_model(attempt->model, file->bytes, file, folder, file->mapping.label);
}

/* A writer replaces a model before it touches that model's data. So if the model is still in place
 * once its data is open, the two belong together, and reading takes no lock. */
Model *onnx_read_file(Context *context, const char *path) {
    for (int attempts = 1;; attempts++) {
        Model *model = model_new(context);
        Input *file = input_open(&model->arena, path);
        Status status = context_try(context, attempt_to_read, &(ReadAttempt){model, file});
        input_require_unchanged(file);
        if (!model->source || !model->source->names_data || !input_was_replaced(file)) {
            if (status != STATUS_OK)
                context_fail(context, status, "%s", context_message(context));
            return model;
        }
        if (attempts == MAX_ATTEMPTS)
            context_fail(context, STATUS_FILE, "can't read %s: it keeps being replaced",
                         file->mapping.label);
        input_close(file);
        for (size_t i = 0; i < model->source->data_files.count; i++)
            input_close(model->source->data_files.items[i]);
    }
}

Model *onnx_read_memory(Context *context, Bytes bytes, const char *folder, const char *label) {
    Model *model = model_new(context);
    return read_model(model, bytes, NULL, folder, arena_printable(&model->arena, label));
}

void onnx_stop_reading(const Model *model) {
    if (model->source)
        survey_stop(&model->source->survey);
}

void onnx_require_unchanged(const Model *model) {
    const ModelSource *source = model->source;
    if (!source)
        return;
    input_require_unchanged(source->file);
    for (size_t i = 0; i < source->data_files.count; i++)
        input_require_unchanged(source->data_files.items[i]);
}

static bool is_at_its_path(const Input *input) {
    return input && input->path && file_is_same(input->info, file_info(input->path));
}

const char *onnx_source_path(const Model *model) {
    const ModelSource *source = model->source;
    if (!source || !is_at_its_path(source->file) || !path_is_shareable(source->file->path))
        return NULL;
    for (size_t i = 0; i < source->data_files.count; i++)
        if (!is_at_its_path(source->data_files.items[i]))
            return NULL;
    return source->file->path;
}

uint64_t onnx_size_read(const Model *model) {
    return model->source ? model->source->size_read : 0;
}

bool onnx_node_metadata(const Node *node, Bytes key, Bytes *result) {
    bool found = false;
    Bytes rest = node->source ? node->source->rest : (Bytes){0};
    for (Field field; wire_next(&rest, &field);) {
        if (field.tag != PB_NODE_METADATA_PROPS ||
            !bytes_equal(wire_find(field.bytes, PB_STRING_STRING_ENTRY_KEY), key))
            continue;
        Bytes value = wire_find(field.bytes, PB_STRING_STRING_ENTRY_VALUE);
        *result = value.data ? value : bytes_of("");
        found = true;
    }
    return found;
}

/* The worker's main loop, which answers each request by calling ONNX Runtime. */
#include "worker/worker.h"

#include "os/os.h"
#include "tools/runtime/protocol.h"
#include "tools/runtime/runtime.h"
#include "worker/ort_api.h"

#include <string.h>

/* Past this type, ONNX Runtime's numbers for element types are not ONNX's. */
#define LAST_SHARED_DTYPE DTYPE_FLOAT4E2M1

/* Passes each call on to `source`, and fills each new block with a byte. A result that changes with
 * that byte has elements that no kernel wrote. */
typedef struct FillingAllocator {
    OrtAllocator allocator; /* Comes first, since ONNX Runtime passes its address back. */
    OrtAllocator *source;
    uint8_t byte;
} FillingAllocator;

static void *allocate(OrtAllocator *self, size_t size) {
    const FillingAllocator *filler = (const FillingAllocator *)self;
    void *block = filler->source->allocate(filler->source, size);
    if (block)
        memset(block, filler->byte, size);
    return block;
}

static void release(OrtAllocator *self, void *block) {
    OrtAllocator *source = ((const FillingAllocator *)self)->source;
    source->release(source, block);
}

static const void *device(const OrtAllocator *self) {
    const OrtAllocator *source = ((const FillingAllocator *)self)->source;
    return source->device(source);
}

typedef struct Server {
    Context *context;
    Ort ort;
    void *environment;
    void *plain_options;
    void *optimized_options;
    void *allocator;
    FillingAllocator filler; /* The sessions' allocator. */
    void *sessions[2 * RUNTIME_SLOTS];
    /* Of the current request. */
    Arena arena;
    VECTOR(void *) values;
    void *session;
    Bytes request;
    Text reply;
} Server;

static void check(Server *server, OrtError error) {
    if (!error)
        return;
    const char *message = arena_strdup(&server->arena, server->ort.error_message(error));
    server->ort.free_error(error);
    context_fail(server->context, STATUS_FILE, "%s", message);
}

static void check_dtype(Server *server, int dtype) {
    if (dtype <= DTYPE_UNKNOWN || dtype > LAST_SHARED_DTYPE || dtype == DTYPE_COMPLEX64 ||
        dtype == DTYPE_COMPLEX128)
        context_fail(server->context, STATUS_FILE,
                     "rwc can't pass elements of type %d to or from ONNX Runtime", dtype);
}

static const char *take_path_or_null(Bytes *request) {
    Bytes path = message_take_bytes(request);
    return path.size > 0 ? path.data : NULL;
}

static void find_functions(Server *server) {
    const char *package = take_path_or_null(&server->request);
    const char *host = take_path_or_null(&server->request);
    void *library = locate_runtime(&server->arena, package, host);
    LibraryFunction entry = library_function(library, "OrtGetApiBase");
    if (!entry)
        context_fail(server->context, STATUS_FILE, "this is not ONNX Runtime: %s", library_error());
    const OrtBase *base = ((const OrtBase *(*)(void))entry)();
    const OrtEntry *table = base->table(ORT_TABLE_VERSION);
    if (!table)
        context_fail(server->context, STATUS_FILE, "ONNX Runtime %s is too old: rwc needs 1.%d",
                     base->release(), ORT_TABLE_VERSION);
/* NOLINTNEXTLINE(bugprone-macro-parentheses): these are parts of a type. */
#define X(position, result, name, parameters) \
    server->ort.name = (result(*) parameters)table[position];
    ORT_FUNCTIONS(X)
#undef X
    message_add_bytes(&server->reply, bytes_of(base->release()));
    message_add_bytes(&server->reply, bytes_of(library_path(&server->arena, entry)));
}

static void *new_options(Server *server, int optimization) {
    const Ort *ort = &server->ort;
    void *options = NULL;
    check(server, ort->new_options(&options));
    check(server, ort->set_log_level(options, ORT_LOG_FATAL));
    check(server, ort->set_optimization(options, optimization));
    check(server, ort->set_threads(options, 1));
    check(server, ort->disable_memory_plans(options));
    check(server, ort->disable_arena(options));
    check(server, ort->set_option(options, "session.use_env_allocators", "1"));
    return options;
}

static void set_up(void *data) {
    Server *server = data;
    const Ort *ort = &server->ort;
    os_set_variable("ORT_DISABLE_TELEMETRY", "1");
    find_functions(server);
    check(server, ort->new_environment(ORT_LOG_FATAL, "rwc", &server->environment));
    check(server, ort->disable_telemetry(server->environment));
    check(server, ort->default_allocator(&server->allocator));
    server->filler =
        (FillingAllocator){{ORT_TABLE_VERSION, allocate, release, device}, server->allocator, 0};
    check(server, ort->share_allocator(server->environment, &server->filler.allocator));
    server->plain_options = new_options(server, ORT_NO_OPTIMIZATION);
    server->optimized_options = new_options(server, ORT_EVERY_OPTIMIZATION);
}

/* Arranges for a value to be freed after the request. */
static void *hold(Server *server, void *value) {
    VECTOR_PUSH(server->context, &server->values, value);
    return value;
}

static void *export_tensor(Server *server, const Tensor *tensor) {
    void *value = NULL;
    check_dtype(server, (int)tensor->dtype);
    check(server, server->ort.new_tensor(server->allocator, tensor->dims, (size_t)tensor->rank,
                                         (int)tensor->dtype, &value));
    hold(server, value);
    if (tensor->dtype == DTYPE_STRING) {
        const char **strings = NEW_ARRAY(&server->arena, const char *, tensor->count);
        for (size_t i = 0; i < tensor->count; i++)
            strings[i] = tensor_string(tensor, i).data;
        check(server, server->ort.set_strings(value, strings, tensor->count));
    } else if (tensor->size > 0) {
        void *payload = NULL;
        check(server, server->ort.tensor_payload(value, &payload));
        memcpy(payload, tensor->data, tensor->size);
    }
    return value;
}

static void *export_datum(Server *server, const Datum *datum) {
    void **parts = NEW_ARRAY(&server->arena, void *, datum->tensors.count);
    for (size_t i = 0; i < datum->tensors.count; i++)
        parts[i] = export_tensor(server, datum->tensors.items[i]);
    if (!datum->is_sequence)
        return parts[0];
    void *value = NULL;
    check(server, server->ort.join_parts(parts, datum->tensors.count, ORT_KIND_SEQUENCE, &value));
    return hold(server, value);
}

static void import_strings(Server *server, void *value, Tensor *tensor) {
    size_t size = 0;
    check(server, server->ort.strings_size(value, &size));
    char *characters = arena_alloc(&server->arena, size, 1);
    size_t *offsets = NEW_ARRAY(&server->arena, size_t, tensor->count + 1);
    check(server, server->ort.get_strings(value, characters, size, offsets, tensor->count));
    offsets[tensor->count] = size;
    Bytes *strings = tensor_payload(tensor);
    for (size_t i = 0; i < tensor->count; i++)
        strings[i] = (Bytes){characters + offsets[i], offsets[i + 1] - offsets[i]};
}

static Tensor *import_tensor(Server *server, void *value) {
    const Ort *ort = &server->ort;
    void *shape = NULL;
    int dtype = 0;
    size_t rank = 0;
    check(server, ort->type_and_shape(value, &shape));
    check(server, ort->shape_dtype(shape, &dtype));
    check(server, ort->shape_rank(shape, &rank));
    int64_t *dims = NEW_ARRAY(&server->arena, int64_t, rank);
    check(server, ort->shape_dims(shape, dims, rank));
    ort->free_shape(shape);
    check_dtype(server, dtype);
    Tensor *tensor = data_new_tensor(&server->arena, (DType)dtype, (int)rank, dims);
    if (tensor->count > 0 && dtype == DTYPE_STRING) {
        import_strings(server, value, tensor);
    } else if (tensor->count > 0) {
        void *payload = NULL;
        check(server, ort->tensor_payload(value, &payload));
        memcpy(tensor_payload(tensor), payload, tensor->size);
    }
    return tensor;
}

/* ONNX Runtime nests no deeper than a sequence of maps. */
static void import_value(Server *server, void *value, Datum *datum) {
    int present = 0;
    int kind = 0;
    if (value)
        check(server, server->ort.has_value(value, &present));
    if (present)
        check(server, server->ort.value_kind(value, &kind));
    if (kind == ORT_KIND_TENSOR) {
        ARENA_PUSH(&server->arena, &datum->tensors, import_tensor(server, value));
        return;
    }
    datum->is_sequence = true;
    size_t count = 0;
    if (present)
        check(server, server->ort.part_count(value, &count));
    for (size_t i = 0; i < count; i++) {
        void *part = NULL;
        check(server, server->ort.get_part(value, (int)i, server->allocator, &part));
        import_value(server, hold(server, part), datum);
    }
}

static const char **list_outputs(Server *server, void *session, size_t *count) {
    check(server, server->ort.output_count(session, count));
    const char **names = NEW_ARRAY(&server->arena, const char *, *count);
    for (size_t i = 0; i < *count; i++) {
        char *name = NULL;
        check(server, server->ort.output_name(session, i, server->allocator, &name));
        names[i] = arena_strdup(&server->arena, name);
        check(server, server->ort.free_block(server->allocator, name));
    }
    return names;
}

static void run_session(void *data) {
    Server *server = data;
    void *session = server->session;
    Arena *arena = &server->arena;
    Data inputs = message_take_data(&server->request, arena);
    const char **input_names = NEW_ARRAY(arena, const char *, inputs.count);
    void **input_values = NEW_ARRAY(arena, void *, inputs.count);
    for (size_t i = 0; i < inputs.count; i++) {
        input_names[i] = inputs.items[i].name;
        input_values[i] = export_datum(server, &inputs.items[i]);
    }
    size_t count = 0;
    const char **names = list_outputs(server, session, &count);
    void **values = NEW_ARRAY(arena, void *, count);
    check(server, server->ort.run(session, NULL, input_names, input_values, inputs.count, names,
                                  count, values));
    Data outputs = {NEW_ARRAY(arena, Datum, count), count, count};
    for (size_t i = 0; i < count; i++) {
        outputs.items[i].name = names[i];
        import_value(server, hold(server, values[i]), &outputs.items[i]);
    }
    message_add_data(&server->reply, &outputs);
}

/* Runs `body`, and keeps in the reply what it added or else why it failed. */
static void add_reply(Server *server, void (*body)(void *)) {
    size_t start = server->reply.size;
    message_add_word(&server->reply, 1);
    if (context_try(server->context, body, server) != STATUS_OK) {
        server->reply.size = start;
        message_add_word(&server->reply, 0);
        message_add_bytes(&server->reply, bytes_of(context_message(server->context)));
    }
    for (size_t i = 0; i < server->values.count; i++)
        server->ort.free_value(server->values.items[i]);
    server->values.count = 0;
}

static void answer(void *data) {
    Server *server = data;
    const Ort *ort = &server->ort;
    Request request = (Request)message_take_word(&server->request);
    uint64_t slot = message_take_word(&server->request);
    void **session = &server->sessions[slot];
    if (request == REQUEST_RUN) {
        server->session = *session;
        while (server->request.size > 0)
            add_reply(server, run_session);
        return;
    }
    ort->free_session(*session);
    *session = NULL;
    if (request == REQUEST_UNLOAD)
        return;
    Bytes source = message_take_bytes(&server->request);
    void *options = slot < RUNTIME_SLOTS ? server->plain_options : server->optimized_options;
    if (request == REQUEST_LOAD_FILE)
        check(server,
              ort->load_file(server->environment,
                             library_path_argument(&server->arena, source.data), options, session));
    else
        check(server,
              ort->load_memory(server->environment, source.data, source.size, options, session));
}

static bool reply_with(Server *server, Process *parent, void (*body)(void *)) {
    text_clear(&server->reply);
    add_reply(server, body);
    arena_free(&server->arena);
    return process_send(parent, &server->reply);
}

static void serve(Context *context, Process *parent) {
    Server server = {
        .context = context, .arena = {.context = context}, .reply = {.context = context}};
    uint64_t allowed = 0;
    bool connected = process_receive(parent, &server.arena, &server.request) &&
                     reply_with(&server, parent, set_up);
    while (connected && process_receive(parent, &server.arena, &server.request)) {
        uint64_t bytes = message_take_word(&server.request);
        server.filler.byte = (uint8_t)message_take_word(&server.request);
        if (bytes != allowed)
            process_limit_memory(bytes);
        allowed = bytes;
        connected = reply_with(&server, parent, answer);
    }
}

int main(int argc, char **argv) {
    os_tune_heap();
    return process_main(argc, argv, serve);
}

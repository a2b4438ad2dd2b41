/* The inputs that the user gives: files, folders of ONNX's test data, and arrays in memory. */
#include "tools/compare/given.h"

#include "onnx/onnx.h"
#include "onnx/other_formats.h"
#include "os/folder.h"
#include "os/path.h"
#include "tools/compare/inputs.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <stdlib.h>

#define NO_POSITION SIZE_MAX

typedef struct GivenReader {
    Arena *arena;
    const Model *model;
    CompareOptions *options;
} GivenReader;

static const char *printable(const GivenReader *reader, const char *string) {
    return arena_printable(reader->arena, string);
}

static _Noreturn void refuse_file(const GivenReader *reader, const Input *file, const char *why) {
    context_fail(reader->arena->context, STATUS_FILE, "can't read %s: %s", file->mapping.label,
                 why);
}

/* Without a name, all of its arrays are wanted. Their names are not fit to be those of files. */
static _Noreturn void refuse_npz(const GivenReader *reader, const Input *file, const char *name) {
    Arena *arena = reader->arena;
    const char *path = file->path ? file->path : "inputs.npz";
    const char *from = arena_python_string(arena, path);
    const char *to = path_unused(arena, path, name ? ".npy" : "_data_set");
    const char *code =
        name ? arena_printf(arena,
                            "import numpy; z = numpy.load(%s); "
                            "numpy.save(%s, z[z.files[0] if len(z.files) == 1 else %s])",
                            from, arena_python_string(arena, to), arena_python_string(arena, name))
             : arena_printf(arena,
                            "import numpy, onnx, os; z = numpy.load(%s); d = %s; os.mkdir(d); "
                            "[onnx.save_tensor(onnx.numpy_helper.from_array(z[n], n), "
                            "f'{d}/input_{i}.pb') for i, n in enumerate(z)]",
                            from, arena_python_string(arena, to));
    refuse_file(reader, file,
                arena_printf(arena,
                             "it is a NumPy .npz archive\n"
                             "  help: give %s instead, after making it with\n"
                             "    python3 -c \"%s\"",
                             printable(reader, to), code));
}

/* Goes by the contents, whatever the file is called. `name` may be NULL. */
static StoredInput read_file(const GivenReader *reader, const char *path, const char *name) {
    Arena *arena = reader->arena;
    Input *file = input_open(arena, path);
    StoredInput stored = {.name = ""};
    if (file_is_npy(file->bytes)) {
        ARENA_PUSH(arena, &stored.tensors, npy_read(arena, file));
    } else if (file_is_npz(file->bytes)) {
        refuse_npz(reader, file, name);
    } else if (!onnx_read_input(file, &stored)) {
        refuse_file(reader, file,
                    file_is_lfs_pointer(file->bytes) || file->bytes.size == 0
                        ? file_other_format(file->bytes)
                        : "it is not a .npy file, nor a whole ONNX tensor in binary form");
    }
    if (stored.tensors.count == 0)
        refuse_file(reader, file, "it holds no tensor, and rwc can't feed an input without one");
    ARENA_PUSH(arena, &reader->options->input_files, path);
    for (size_t i = 0; i < stored.data_files.count; i++)
        ARENA_PUSH(arena, &reader->options->input_files, stored.data_files.items[i]);
    return stored;
}

static Datum *add_input(const GivenReader *reader, const char *name) {
    Data *inputs = &reader->options->inputs;
    if (data_find(inputs, name))
        context_fail(reader->arena->context, STATUS_USAGE, "--input gives '%s' twice",
                     printable(reader, name));
    ARENA_PUSH(reader->arena, inputs, (Datum){.name = name});
    return &inputs->items[inputs->count - 1];
}

static void add_stored(const GivenReader *reader, const char *name, const StoredInput *stored) {
    Datum *datum = add_input(reader, name);
    for (size_t i = 0; i < stored->tensors.count; i++)
        ARENA_PUSH(reader->arena, &datum->tensors, stored->tensors.items[i]);
}

/* The N of `input_N.pb`, or NO_POSITION. */
static size_t position_in_name(const char *leaf) {
    static const char lead[] = "input_";
    if (strncmp(leaf, lead, strlen(lead)) != 0 || !isdigit((unsigned char)leaf[strlen(lead)]))
        return NO_POSITION;
    char *end = NULL;
    unsigned long long position = strtoull(leaf + strlen(lead), &end, 10);
    return strcmp(end, ".pb") == 0 ? (size_t)position : NO_POSITION;
}

/* ONNX's test data counts only the inputs that have no initializer. NULL past the last. */
static const Value *required_input(const Model *model, size_t position) {
    for (size_t i = 0; i < model->graph->inputs.count; i++) {
        const Value *input = model->graph->inputs.items[i];
        if (!input->initial && position-- == 0)
            return input;
    }
    return NULL;
}

/* Test data often has names that the model does not, and then only its order counts. */
static const char *choose_input(const GivenReader *reader, const char *path, const char *name) {
    const Model *model = reader->model;
    if (*name && values_find(&model->graph->inputs, name))
        return name;
    size_t position = position_in_name(path_leaf(path));
    if (position == NO_POSITION && required_input(model, 1))
        context_fail(reader->arena->context, STATUS_USAGE,
                     "%s does not name one of the model's inputs\n"
                     "  help: say which it is for, as in --input %s=%s",
                     printable(reader, path), printable(reader, required_input(model, 0)->name),
                     printable(reader, path));
    const Value *input = required_input(model, position == NO_POSITION ? 0 : position);
    if (!input)
        context_fail(reader->arena->context, STATUS_USAGE,
                     "the model has too few inputs for %s, and none has its name",
                     printable(reader, path));
    return input->name;
}

static void add_file(const GivenReader *reader, const char *name, const char *path) {
    StoredInput stored = read_file(reader, path, name);
    add_stored(reader, name ? name : choose_input(reader, path, stored.name), &stored);
}

static void add_folder(const GivenReader *reader, const char *path) {
    Arena *arena = reader->arena;
    FolderEntries entries = {0};
    if (folder_list(arena, path, &entries) != FOLDER_LISTED) {
        const char *cause = strerror(errno);
        context_fail(arena->context, STATUS_FILE, "can't read %s: %s", printable(reader, path),
                     cause);
    }
    folder_sort(&entries);
    size_t before = reader->options->inputs.count;
    const char *help = "";
    for (size_t i = 0; i < entries.count; i++) {
        const char *entry = path_join(arena, path, entries.items[i].name);
        if (position_in_name(entries.items[i].name) != NO_POSITION)
            add_file(reader, NULL, entry);
        else if (!*help && starts_with_any_case(entries.items[i].name, "test_data_set"))
            help = arena_printf(arena, "\n  help: did you mean %s?", printable(reader, entry));
    }
    if (reader->options->inputs.count == before)
        context_fail(arena->context, STATUS_FILE, "the folder %s has no file input_N.pb%s",
                     printable(reader, path), help);
}

static Tensor *borrow_array(const GivenReader *reader, const rwc_input_array *array) {
    Tensor *tensor = NEW(reader->arena, Tensor);
    *tensor = (Tensor){.dtype = dtype_named(bytes_of(array->type)),
                       .rank = (int)array->rank,
                       .dims = array->rank > 0 ? array->dims : NEW(reader->arena, int64_t),
                       .data = array->data};
    if (!dtype_is_real(tensor->dtype) && tensor->dtype != DTYPE_STRING)
        context_fail(reader->arena->context, STATUS_USAGE,
                     "the input '%s' can't be given elements of the type '%s'",
                     printable(reader, array->name), printable(reader, array->type));
    bool is_text = tensor->dtype == DTYPE_STRING;
    if (array->rank > INT32_MAX ||
        !tensor_measure(tensor->dtype, tensor->rank, tensor->dims, &tensor->count, &tensor->size) ||
        (is_text ? array->size / sizeof(char *) != tensor->count : array->size != tensor->size))
        context_fail(reader->arena->context, STATUS_USAGE,
                     "the array for '%s' has %zu bytes, which do not fit its type and shape",
                     printable(reader, array->name), array->size);
    if (!is_text)
        return tensor;
    tensor = data_new_tensor(reader->arena, DTYPE_STRING, tensor->rank, tensor->dims);
    for (size_t i = 0; i < tensor->count; i++)
        ((Bytes *)tensor_payload(tensor))[i] = bytes_of(((const char *const *)array->data)[i]);
    return tensor;
}

void given_read(Arena *arena, const Model *first, CompareOptions *options) {
    const rwc_compare_settings *given = &options->given;
    GivenReader reader = {arena, first, options};
    for (size_t i = 0; i < given->input_count; i++) {
        rwc_input_file file = given->inputs[i];
        if (file_info(file.path).kind != FILE_FOLDER)
            add_file(&reader, file.name, file.path);
        else if (!file.name)
            add_folder(&reader, file.path);
        else
            context_fail(arena->context, STATUS_USAGE,
                         "%s is a folder, so give it without the name of an input",
                         printable(&reader, file.path));
    }
    Datum *datum = NULL;
    for (size_t i = 0; i < given->array_count; i++) {
        if (!datum || !names_equal(datum->name, given->arrays[i].name))
            datum = add_input(&reader, given->arrays[i].name);
        ARENA_PUSH(arena, &datum->tensors, borrow_array(&reader, &given->arrays[i]));
    }
}

static bool can_convert(DType from, DType to) {
    return from == to || (dtype_is_float(from) && dtype_is_float(to)) ||
           (dtype_is_integer(from) && dtype_is_integer(to));
}

static bool tensor_fits(const Tensor *tensor, const Type *type) {
    bool fits =
        can_convert(tensor->dtype, type->dtype) && (!type->has_rank || type->rank == tensor->rank);
    for (int axis = 0; fits && axis < type->rank; axis++)
        fits = !dim_is_number(type->dims[axis]) || type->dims[axis].number == tensor->dims[axis];
    return fits;
}

/* Returns whether the element is still the same number, but for rounding. */
static bool convert_element(const Tensor *from, Tensor *to, size_t index) {
    double number = tensor_float(from, index);
    if (dtype_is_float(to->dtype)) {
        tensor_set_float(to, index, number);
        return !isfinite(number) || isfinite(dtype_round(to->dtype, number));
    }
    tensor_set_int(to, index, tensor_int(from, index));
    return tensor_float(to, index) == number;
}

static _Noreturn void refuse_misfit(Arena *arena, const Value *input, const Text *holds) {
    Text type = {.context = arena->context};
    type_print(&type, input->declared ? input->declared : &input->type);
    context_fail(arena->context, STATUS_USAGE, "the input '%s' is %s, but what is given holds %s",
                 arena_printable(arena, input->name), text_string(&type), text_string(holds));
}

static Tensor *fit_tensor(Arena *arena, Tensor *tensor, const Value *input) {
    const Type *type = input_tensor_type(input);
    Text holds = {.context = arena->context};
    if (!type || !tensor_fits(tensor, type)) {
        data_print_type(&holds, tensor);
        refuse_misfit(arena, input, &holds);
    }
    if (tensor->dtype == type->dtype)
        return tensor;
    Tensor *converted = data_new_tensor(arena, type->dtype, tensor->rank, tensor->dims);
    for (size_t i = 0; i < tensor->count; i++) {
        if (convert_element(tensor, converted, i))
            continue;
        data_print_element(&holds, tensor, i);
        text_add(&holds, " at ");
        data_print_position(&holds, tensor, i);
        text_add(&holds, ", which is out of that type's range");
        refuse_misfit(arena, input, &holds);
    }
    return converted;
}

Datum given_fit(Arena *arena, const Datum *given, const Value *input) {
    Datum fitted = {.name = given->name, .is_sequence = input_is_sequence(input)};
    if (given->tensors.count > 1 && !fitted.is_sequence) {
        Text holds = {.context = arena->context};
        text_printf(&holds, "a sequence of %zu tensors", given->tensors.count);
        refuse_misfit(arena, input, &holds);
    }
    for (size_t i = 0; i < given->tensors.count; i++)
        ARENA_PUSH(arena, &fitted.tensors, fit_tensor(arena, given->tensors.items[i], input));
    return fitted;
}

void given_fit_all(Arena *arena, const Model *first, CompareOptions *options) {
    for (size_t i = 0; i < options->inputs.count; i++) {
        Datum *given = &options->inputs.items[i];
        const Value *input = values_find(&first->graph->inputs, given->name);
        if (!input)
            context_fail(arena->context, STATUS_USAGE, "the model has no input '%s'",
                         arena_printable(arena, given->name));
        *given = given_fit(arena, given, input);
    }
}

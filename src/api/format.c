/* The functions of rwc/tools.h that format rule files. They need neither rules nor a model. */
#include "api/tools.h"

#include "check/disk.h"
#include "check/packs.h"
#include "os/output.h"
#include "syntax/format/format.h"
#include "tools/results.h"

typedef struct FormatCall {
    const char *path;
    Bytes text; /* With no data, it is read from the path. */
    bool replace;
    ResultHandle *owner;
} FormatCall;

static void *run_call(const Allocator *allocator, void (*body)(void *data), FormatCall call,
                      size_t result_size, rwc_error **error) {
    call.owner = handle_new(allocator, sizeof *call.owner + result_size);
    if (handle_try((Handle *)call.owner, body, &call, error))
        return call.owner + 1;
    handle_free((Handle *)call.owner);
    return NULL;
}

/* Takes the result of a function of check/disk.h. */
static void require_success(Arena *arena, const char *failure) {
    if (failure)
        context_fail(arena->context, STATUS_FILE, "%s", failure);
}

/* The file that a symbolic link leads to is replaced, and the link stays. */
static void replace_file(Arena *arena, const char *path, Bytes text) {
    const char *real = file_link_info(path).kind == FILE_LINK ? path_real(arena, path) : path;
    if (!real || output_is_stream(real))
        context_fail(arena->context, STATUS_FILE, "can't replace %s: it is not a regular file",
                     path);
    Output *output = output_open(arena->context, real, ACCESS_ANY);
    output_write(output, text);
    output_sync(output);
    output_commit(output);
    output_close(output);
}

static void format(void *data) {
    FormatCall *call = data;
    Arena *arena = &call->owner->handle.arena;
    rwc_formatted *result = (rwc_formatted *)(call->owner + 1);
    if (!call->text.data)
        require_success(arena, disk_read(arena, call->path, &call->text));
    const Source *source = &file_of_text(arena, call->path, call->text)->source;
    Diagnostics diagnostics = {.arena = arena};
    Bytes text = format_text(source, &diagnostics);
    diagnostics_sort(&diagnostics);
    for (size_t i = 0; i < diagnostics.list.count; i++)
        RESULT_ADD(arena, result->diagnostics, result->diagnostic_count,
                   result_diagnostic(arena, &diagnostics.list.items[i]));
    result->text = text.data;
    if (!text.data || bytes_equal(text, call->text))
        return;
    Diagnostic difference = format_difference(arena, source, text);
    result->difference = result_diagnostic(arena, &difference);
    if (call->replace)
        replace_file(arena, call->path, text);
}

rwc_formatted *format_with(const Allocator *allocator, const char *path, Bytes text, bool replace,
                           rwc_error **error) {
    return run_call(allocator, format, (FormatCall){path, text, replace, NULL},
                    sizeof(rwc_formatted), error);
}

rwc_formatted *rwc_format(const char *name, const char *text, size_t size, rwc_error **error) {
    return format_with(NULL, name, (Bytes){size > 0 ? text : "", size}, false, error);
}

rwc_formatted *rwc_format_file(const char *path, bool replace, rwc_error **error) {
    return format_with(NULL, path, (Bytes){0}, replace, error);
}

static void list_files(void *data) {
    const FormatCall *call = data;
    Arena *arena = &call->owner->handle.arena;
    rwc_file_list *result = (rwc_file_list *)(call->owner + 1);
    DiskEntry entry = {0};
    require_success(arena, disk_find(arena, arena_strdup(arena, call->path), &entry));
    DiskEntries files = {0};
    if (entry.is_folder)
        require_success(arena, disk_list(arena, &entry, &files));
    else if (path_is_model(entry.path))
        context_fail(arena->context, STATUS_FILE, "%s is a model, not a rule file", entry.path);
    else
        ARENA_PUSH(arena, &files, entry);
    if (files.count == 0)
        context_fail(arena->context, STATUS_FILE, "%s holds no .rw files", entry.path);
    for (size_t i = 0; i < files.count; i++)
        RESULT_ADD(arena, result->paths, result->path_count, files.items[i].path);
}

rwc_file_list *rwc_rule_files(const char *path, rwc_error **error) {
    return run_call(NULL, list_files, (FormatCall){.path = path}, sizeof(rwc_file_list), error);
}

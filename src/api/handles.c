/* Making handles, and turning the library's failures into errors. */
#include "api/api.h"

#include <string.h>

_Static_assert((int)RWC_ERROR_RULES == STATUS_RULES && (int)RWC_ERROR_USAGE == STATUS_USAGE &&
                   (int)RWC_ERROR_FILE == STATUS_FILE && (int)RWC_ERROR_MEMORY == STATUS_MEMORY,
               "a Status converts to an rwc_status");

struct rwc_error {
    Handle handle;
    Status status;
    const char *message;
    rwc_rules *rules; /* Holds the diagnostics, or is NULL. */
};

/* Reporting this one takes no memory. */
static const rwc_error out_of_memory = {.status = STATUS_MEMORY, .message = "out of memory"};

#define QUOTE(word) #word
#define DOTTED(major, minor, patch) QUOTE(major) "." QUOTE(minor) "." QUOTE(patch)

const char *rwc_version(void) {
    return DOTTED(RWC_VERSION_MAJOR, RWC_VERSION_MINOR, RWC_VERSION_PATCH);
}

typedef struct Creation {
    Context *context;
    size_t size;
    Handle *handle;
} Creation;

static void create(void *data) {
    Creation *creation = data;
    creation->handle = heap_zeroed(creation->context, 1, creation->size);
}

void *handle_new(const Allocator *allocator, size_t size) {
    if (allocator && !allocator->resize)
        allocator = NULL;
    Context *context = context_new(allocator);
    Creation creation = {context, size, NULL};
    if (!context || context_try(context, create, &creation) != STATUS_OK) {
        context_free(context);
        return NULL;
    }
    *creation.handle = (Handle){.context = context, .arena = {.context = context}};
    if (allocator)
        creation.handle->allocator = *allocator;
    return creation.handle;
}

void handle_free(Handle *handle) {
    if (handle)
        context_free(handle->context);
}

static void copy_message(void *data) {
    rwc_error *error = data;
    size_t size = strlen(error->message);
    while (size > 0 && error->message[size - 1] == '\n')
        size--;
    error->message = arena_string(&error->handle.arena, error->message, size);
}

static rwc_error *error_new(const Handle *failed, Status status) {
    rwc_error *error =
        status == STATUS_MEMORY ? NULL : handle_new(&failed->allocator, sizeof *error);
    if (error) {
        error->status = status;
        error->message = context_message(failed->context);
        if (context_try(error->handle.context, copy_message, error) == STATUS_OK)
            return error;
        handle_free(&error->handle);
    }
    return (rwc_error *)&out_of_memory;
}

bool handle_conclude(const Handle *handle, Status status, rwc_error **error) {
    if (status != STATUS_OK && error)
        *error = error_new(handle, status);
    return status == STATUS_OK;
}

bool handle_try(const Handle *handle, void (*body)(void *data), void *data, rwc_error **error) {
    Status status = STATUS_MEMORY;
    if (handle && !handle->incomplete)
        status = context_try(handle->context, body, data);
    return handle_conclude(handle, status, error);
}

void handle_fill(Handle *handle, void (*body)(void *data), void *data) {
    if (!handle->incomplete && !handle_try(handle, body, data, NULL))
        handle->incomplete = true;
}

void error_adopt_rules(rwc_error **error, rwc_rules *rules) {
    if (error && (*error)->status == STATUS_RULES)
        (*error)->rules = rules;
    else
        rwc_rules_free(rules);
}

rwc_status rwc_error_status(const rwc_error *error) {
    return (rwc_status)error->status;
}

const char *rwc_error_message(const rwc_error *error) {
    return error->message;
}

const rwc_diagnostic *rwc_error_diagnostic(const rwc_error *error, size_t index) {
    return error->rules ? rwc_rules_diagnostic(error->rules, index) : NULL;
}

void rwc_error_free(rwc_error *error) {
    if (!error || error == &out_of_memory)
        return;
    rwc_rules_free(error->rules);
    handle_free(&error->handle);
}

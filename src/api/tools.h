/* What the functions of rwc/tools.h share. */
#ifndef RWC_API_TOOLS_H
#define RWC_API_TOOLS_H

#include "api/handles.h"

/* What a tool needs of the rules that it is given. */
enum { NEEDS_SYNTAX = 1, NEEDS_TESTS = 2, NEEDS_ONE_STAGE = 4 };

/* One call of a tool. Any argument that it does not take is NULL. */
typedef struct ToolCall {
    void (*body)(struct ToolCall *call);
    size_t result_size;
    unsigned needs;
    const rwc_rules *rules;
    rwc_model *model;
    const rwc_options *options; /* The body sees the defaults for NULL. */
    void *arguments;            /* The rest. */
    /* For the body. */
    void *result;     /* Zeroed. */
    Arena *arena;     /* The result's. */
    rwc_error *error; /* For the public functions that the body calls, and tool_require. */
} ToolCall;

/* Runs the body, which may fail in the result's context or the model's, and returns the result. */
void *tool_run(ToolCall call, rwc_error **error);
/* Returns what a public function returned, or for NULL, fails with the error that it stored. */
void *tool_require(const ToolCall *call, void *returned);
/* Copies as much of a caller's settings, which may be NULL, as both versions have. */
void tool_read_settings(void *to, size_t size, const void *given);

#endif

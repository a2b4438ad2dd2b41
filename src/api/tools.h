/* What the functions of rwc/tools.h share. */
#ifndef RWC_API_TOOLS_H
#define RWC_API_TOOLS_H

#include "api/api.h"

/* What a tool needs of the rules that it is given. */
enum { NEEDS_SYNTAX = 1, NEEDS_TESTS = 2, NEEDS_ONE_STAGE = 4 };

/* What lies in memory just before each result. */
typedef struct ResultHandle {
    Handle handle;
    rwc_report *report;  /* Of the tool's rewrite, */
    rwc_report *partial; /* and of the latest that stopped early. */
} ResultHandle;

/* One call of a tool. The arguments that it does not take are zero. */
typedef struct ToolCall {
    const rwc_rules *rules;
    rwc_model *model;
    const rwc_options *options; /* The tool sees the defaults for NULL. */
    const void *settings;
    rwc_model *second;
    const rwc_sources *sources;
    const char *text; /* A glob, a pattern or a name. */
    int form;
    size_t depth;
    bool coverage;
    /* tool_run sets the rest. */
    const struct Tool *tool;
    ResultHandle *owner;
    Arena *arena;        /* The result's. */
    rwc_error *error;    /* For the public functions that the tool calls, and tool_require. */
    rwc_rules *compiled; /* If the tool compiles rules, tool_run releases them. */
} ToolCall;

typedef struct Tool {
    /* `result` is zeroed. It may fail in the result's context or the model's. */
    void (*run)(ToolCall *call, void *result);
    size_t result_size;
    unsigned needs;
} Tool;

/* Returns the result, or NULL with an error. */
void *tool_run(const Tool *tool, ToolCall call, rwc_error **error);
/* Returns what a public function returned, or for NULL, fails with the error that it stored. */
void *tool_require(const ToolCall *call, void *returned);
/* rwc_apply with the call's rules. The report replaces one of the ResultHandle's. */
void tool_apply(ToolCall *call, rwc_model *model, const rwc_options *options, rwc_report **report);
/* Copies as much of a caller's settings, which may be NULL, as both versions have. */
void tool_read_settings(const ToolCall *call, void *to, size_t size);
/* Refuses a setting that is given, and is negative or not finite. */
void tool_check_amount(const ToolCall *call, const char *name, const double *amount);

#endif

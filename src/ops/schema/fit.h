/* Whether a node fits a signature. A misfit adds its reason to `why`, which may be NULL. */
#ifndef RWC_OPS_SCHEMA_FIT_H
#define RWC_OPS_SCHEMA_FIT_H

#include "ops/schema/schema.h"

/* The number and presence of inputs, and the names, kinds and presence of attributes. */
bool fit_arguments(const Node *node, const Signature *signature, Text *why);
/* The same, and the number and presence of outputs. */
bool fit_form(const Node *node, const Signature *signature, Text *why);
/* The types of inputs and outputs, as far as they are known. The form must fit. */
bool fit_types(const Node *node, const Signature *signature, Text *why);

/* Adds a reason that starts with the operator's name, and returns false. */
bool misfit(Text *why, const Signature *signature, const char *format, ...) PRINTF_LIKE(3);

#endif

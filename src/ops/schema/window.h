/* Defaults of the operators that slide a window: convolutions, pools and Col2Im. */
#ifndef RWC_OPS_SCHEMA_WINDOW_H
#define RWC_OPS_SCHEMA_WINDOW_H

#include "ops/ops.h"

/* Reads `pads`, given or not, as ops_read_attr does. */
Truth window_read_pads(const Node *view, Arena *arena, Attr *result);
/* The default of any other attribute that has none in the signature; NO if there is none. */
Truth window_default(const Node *view, const char *name, Arena *arena, Attr *result);
/* As ops_attr_is_default, for an attribute that is no reference. */
Truth window_attr_is_default(const Node *view, const Attr *attr, Arena *arena);

#endif

/* Dropping opset imports that a model no longer needs. */
#ifndef RWC_REWRITE_IMPORTS_H
#define RWC_REWRITE_IMPORTS_H

#include "graph/graph.h"

/* Drops the imports, of the domain `only` unless that is NULL, that no node or function uses, and
 * returns whether there were any. The default domain stays, and so does a model's last import. */
bool remove_unused_imports(Model *model, const char *only);

#endif

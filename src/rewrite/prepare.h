/* What a user may ask to have done to a model before any rule sees it. Call these before run_new,
 * and prepare_opset last, since it infers the model. */
#ifndef RWC_REWRITE_PREPARE_H
#define RWC_REWRITE_PREPARE_H

#include "graph/graph.h"

/* Fixes a symbolic dimension of the graph inputs. Fails with STATUS_USAGE when no input has it, or
 * the size is negative. */
void prepare_dim(Model *model, const char *name, int64_t size);
/* Makes constants of the initializers that callers may override, apart from trained or sparse ones.
 */
void prepare_freeze_initializers(Model *model);
/* Keeps rules away from the nodes and values whose names match. Fails with STATUS_USAGE when none
 * does. */
void prepare_keep(Model *model, const char *glob);
/* Raises the opset of the default domain. Fails as ops_raise_opset does. */
void prepare_opset(Model *model, int64_t opset);

#endif

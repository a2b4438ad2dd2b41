/* What follows for dimensions from assumptions about the axes of the graph inputs. */
#include "vm/machine.h"

FUNCTION(equal_by_name) {
    return term_truth(dim_equal_by_name(call->vm->model->dims, term_to_dim(call->args[0]),
                                        term_to_dim(call->args[1])));
}

FUNCTION(stays_nonempty) {
    Term dims = call->args[0].kind == TERM_LIST ? call->args[0] : term_list(call->args, 1);
    spend(call->vm, dims.count);
    for (size_t i = 0; i < dims.count; i++)
        if (!dim_stays_nonempty(call->vm->model->dims, term_to_dim(dims.items[i])))
            return term_bool(false);
    return term_bool(true);
}

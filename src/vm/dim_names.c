/* What follows for dimensions from assumptions about the axes of the graph inputs. */
#include "vm/machine.h"

FUNCTION(equal_by_name) {
    (void)call;
    return term_unknown();
}

FUNCTION(stays_nonempty) {
    (void)call;
    return term_unknown();
}

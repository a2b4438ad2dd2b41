/* `stays_finite`: whether ordinary inputs keep a tensor free of NaN and infinities. */
#include "vm/machine.h"

FUNCTION(stays_finite) {
    (void)call;
    return term_unknown();
}

/* Runs a job on the public API again and again, refusing each of its allocations in turn. */
#ifndef RWC_TESTS_ALLOCATION_SWEEP_H
#define RWC_TESTS_ALLOCATION_SWEEP_H

#include "api/api.h"
#include "faulty_heap.h"
#include "unit.h"

/* The job frees all that it makes, and returns how it ended. */
static inline void refuse_each_allocation(rwc_status (*job)(const Allocator *, Bytes),
                                          Bytes model) {
    for (int failing = 0;; failing++) {
        FaultyHeap heap = {.until_failure = failing};
        rwc_status status = job(&(Allocator){faulty_resize, &heap}, model);
        ck_assert_int_eq(heap.live, 0);
        bool failed = heap.until_failure < 0;
        ck_assert_msg(status == (failed ? RWC_ERROR_MEMORY : RWC_OK), "allocation %d gave %d",
                      failing, status);
        if (!failed)
            break;
    }
}

#endif

/* The large weights that lie in a model's mapped files. Rules that read one weight through tend to
 * read them all, to prove that values stay finite or fit a type. So once they have begun, a second
 * thread finds the extremes of the others, from the last to the first.
 *
 * That thread reads the files, and not their mappings, so it can't fault. Nothing waits for it. */
#ifndef RWC_GRAPH_SURVEY_H
#define RWC_GRAPH_SURVEY_H

#include "base/vector.h"
#include "graph/extremes.h"
#include "os/resident.h"
#include "os/thread.h"

#include <stdatomic.h>

typedef struct WeightSurvey WeightSurvey;

typedef struct MappedWeight {
    WeightSurvey *survey;
    const Input *file;
    const Tensor *tensor;
    atomic_bool is_taken; /* By either thread. */
    atomic_bool is_found; /* By the second, which no longer writes `extremes`. */
    Extremes extremes;
    uint64_t bytes_mapped; /* Pages count each time that they come back. */
} MappedWeight;

/* All zeroes at first. */
struct WeightSurvey {
    Context *context;
    ResidentPages resident;
    VECTOR(MappedWeight *) weights;
    uint64_t bytes_searched; /* By the first thread. */
    Cleanup *cleanup;        /* While the second one runs. */
    Thread *thread;
    char *buffer;
    atomic_bool is_stopping;
};

/* The arena must last as long as the survey. */
MappedWeight *survey_add(WeightSurvey *survey, Arena *arena, const Input *file,
                         const Tensor *tensor);
/* The weight's extremes if they have been found. Otherwise NULL, and the caller is to find them. */
const Extremes *survey_claim(MappedWeight *weight);
/* For a read of its mapped pages. */
void survey_note_read(MappedWeight *weight, Bytes bytes);
/* Ends the second thread, until rules have begun again. */
void survey_stop(WeightSurvey *survey);

#endif

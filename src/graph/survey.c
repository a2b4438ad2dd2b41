#include "graph/survey.h"

#include "graph/recipe.h"
#include "os/os.h"

enum {
    BYTES_BEFORE_THREAD = 4 * 1024 * 1024,
    /* Range analysis asks for the first element of each row. That is cheap where rows are long. */
    LONG_ROW = 16,
    /* A weight that is read more often, as by hundreds of Slices of its columns, stays resident. */
    MAX_PASSES = 64,
    LEAST_MAPPED = 2 * 1024 * 1024,
};

MappedWeight *survey_add(WeightSurvey *survey, Arena *arena, const Input *file,
                         const Tensor *tensor) {
    MappedWeight *weight = NEW(arena, MappedWeight);
    weight->survey = survey;
    weight->file = file;
    weight->tensor = tensor;
    survey->context = arena->context;
    if (dtype_has_extremes(tensor->dtype) && file->descriptor >= 0)
        ARENA_PUSH(arena, &survey->weights, weight);
    return weight;
}

/* False if it was stopped, or could not read. The first thread then meets the cause itself. */
static bool search_weight(const WeightSurvey *survey, MappedWeight *weight) {
    const Tensor *tensor = weight->tensor;
    int64_t row = tensor->dims[tensor->rank - 1];
    size_t width = tensor->size / tensor->count;
    uint64_t start = (uint64_t)((const char *)tensor->data - weight->file->bytes.data);
    ExtremesSearch search = extremes_start(tensor->dtype, row >= LONG_ROW ? (size_t)row : 1);
    for (size_t first = 0; first < tensor->count; first += PIECE_ELEMENTS) {
        size_t left = tensor->count - first;
        size_t count = left < PIECE_ELEMENTS ? left : PIECE_ELEMENTS;
        if (survey->is_stopping ||
            !input_read_part(weight->file, start + first * width, survey->buffer, count * width))
            return false;
        extremes_add(&search, &(TensorPiece){first, count, {survey->buffer, count * width}});
    }
    weight->extremes = extremes_finish(&search);
    return true;
}

static void search_weights(void *data) {
    const WeightSurvey *survey = data;
    for (size_t i = survey->weights.count; i-- > 0 && !survey->is_stopping;) {
        MappedWeight *weight = survey->weights.items[i];
        if (!atomic_exchange(&weight->is_taken, true))
            weight->is_found = search_weight(survey, weight);
    }
}

static void end_thread(void *data) {
    WeightSurvey *survey = data;
    survey->is_stopping = true;
    if (survey->thread)
        thread_join(survey->thread);
    heap_free(survey->context, survey->buffer);
    survey->thread = NULL;
    survey->buffer = NULL;
    survey->cleanup = NULL;
    survey->bytes_searched = 0;
}

static void start_thread(WeightSurvey *survey) {
    survey->cleanup = context_defer(survey->context, end_thread, survey);
    survey->buffer = heap_alloc(survey->context, PIECE_ELEMENTS * sizeof(float));
    survey->is_stopping = false;
    survey->thread = os_processor_count() > 1 ? thread_start(search_weights, survey) : NULL;
}

const Extremes *survey_claim(MappedWeight *weight) {
    WeightSurvey *survey = weight->survey;
    if (weight->is_found)
        return &weight->extremes;
    weight->is_taken = true;
    survey->bytes_searched += weight->tensor->size;
    if (!survey->cleanup && survey->bytes_searched >= BYTES_BEFORE_THREAD)
        start_thread(survey);
    return NULL;
}

void survey_note_read(MappedWeight *weight, Bytes bytes) {
    if (weight->bytes_mapped / MAX_PASSES <= weight->tensor->size + LEAST_MAPPED)
        weight->bytes_mapped += resident_note(&weight->survey->resident, weight->file, bytes);
}

void survey_stop(WeightSurvey *survey) {
    if (survey->cleanup)
        context_release(survey->context, survey->cleanup);
}

/* Making, converting and printing terms. */
#include "value/term.h"

#include <inttypes.h>
#include <math.h>

#define MOST_ITEMS_PRINTED 12
#define DEEPEST_LIST_PRINTED 4

Term term_element(const Tensor *tensor, size_t index) {
    if (dtype_is_float(tensor->dtype))
        return term_float(tensor_float(tensor, index), tensor->dtype);
    if (tensor->dtype == DTYPE_STRING)
        return term_string(tensor_string(tensor, index));
    if (tensor->dtype == DTYPE_BOOL)
        return term_bool(tensor_int(tensor, index) != 0);
    if (!dtype_is_integer(tensor->dtype))
        return term_unknown();
    int64_t number = tensor_int(tensor, index);
    return tensor->dtype == DTYPE_UINT64 && number < 0 ? term_unknown() : term_int(number);
}

bool term_to_integer(Term term, int64_t *result) {
    if (term_is_integer(term)) {
        *result = term.integer;
        return true;
    }
    if (term.kind != TERM_FLOAT || term.real != floor(term.real) || term.real < -0x1p63 ||
        term.real >= 0x1p63)
        return false;
    *result = (int64_t)term.real;
    return true;
}

bool term_round(Term number, DType dtype, double *result) {
    double exact = term_to_real(number);
    *result = dtype_round(dtype, exact);
    return (*result == 0) == (exact == 0) && !isinf(*result) == !isinf(exact) &&
           !isnan(*result) == !isnan(exact);
}

static bool to_int(Term term, int64_t *result) {
    if (term.kind == TERM_DTYPE)
        term.kind = TERM_INT;
    return term_to_integer(term, result);
}

static bool to_float(Term term, float *result) {
    double rounded = 0;
    if (!term_is_number(term) || !term_round(term, DTYPE_FLOAT, &rounded))
        return false;
    *result = (float)rounded;
    return true;
}

static bool to_string(Term term, Bytes *result) {
    *result = term_text(term);
    return term.kind == TERM_STRING;
}

static bool to_list_attr(Arena *arena, Term list, Attr *attr) {
    if (list.kind != TERM_LIST)
        return false;
    void *items = NEW_ARRAY(arena, Bytes, list.count); /* The widest of the three. */
    bool fits = true;
    for (size_t i = 0; i < list.count && fits; i++) {
        if (attr->kind == ATTR_INTS)
            fits = to_int(list.items[i], (int64_t *)items + i);
        else if (attr->kind == ATTR_FLOATS)
            fits = to_float(list.items[i], (float *)items + i);
        else
            fits = to_string(list.items[i], (Bytes *)items + i);
    }
    attr->count = list.count;
    attr->ints = items;
    return fits;
}

bool fact_to_attr(Arena *arena, Term fact, Attr *attr) {
    if (attr->kind == ATTR_INTS || attr->kind == ATTR_FLOATS || attr->kind == ATTR_STRINGS)
        return to_list_attr(arena, fact, attr);
    if (attr->kind == ATTR_STRING)
        return to_string(fact, &attr->s);
    return attr->kind == ATTR_INT ? to_int(fact, &attr->i)
                                  : attr->kind == ATTR_FLOAT && to_float(fact, &attr->f);
}

static void print_tensor(Text *text, const Value *value) {
    if (!value->name) {
        type_print(text, &value->type);
        return;
    }
    text_add_quoted(text, bytes_of(value->name));
}

static void print_at_depth(Text *text, Term term, int depth);

static void print_list(Text *text, Term list, int depth) {
    size_t most = depth < DEEPEST_LIST_PRINTED ? MOST_ITEMS_PRINTED : 0;
    text_add(text, "[");
    for (size_t i = 0; i < list.count && i <= most; i++) {
        text_add(text, i ? ", " : "");
        if (i == most)
            text_add(text, "...");
        else
            print_at_depth(text, list.items[i], depth + 1);
    }
    text_add(text, "]");
}

static void print_at_depth(Text *text, Term term, int depth) {
    switch ((TermKind)term.kind) {
    case TERM_NONE:
        text_add(text, "none");
        break;
    case TERM_BOOL:
        text_add(text, term.integer ? "true" : "false");
        break;
    case TERM_INT:
        text_printf(text, "%" PRId64, term.integer);
        break;
    case TERM_FLOAT:
        text_add_number(text, term.real, term.dtype != DTYPE_UNKNOWN && term.dtype != DTYPE_DOUBLE);
        break;
    case TERM_DIM:
        dim_print(text, term_to_dim(term));
        break;
    case TERM_STRING:
        text_add_quoted(text, term_text(term));
        break;
    case TERM_DTYPE:
        text_add(text, dtype_name((DType)term.integer));
        break;
    case TERM_OPERATOR:
        text_add_printable(text, bytes_of(term_signature(term)->name));
        break;
    case TERM_LIST:
        print_list(text, term, depth);
        break;
    case TERM_TENSOR:
        print_tensor(text, term.value);
        break;
    case TERM_ATTRS:
        text_add(text, "other attributes");
        break;
    default:
        text_add(text, "unknown");
    }
}

void term_print(Text *text, Term term) {
    print_at_depth(text, term, 0);
}

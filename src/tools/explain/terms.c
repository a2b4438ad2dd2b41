/* Describing terms and quoting rules. */
#include "graph/describe.h"
#include "tools/explain/wording.h"
#include "tools/runtime/data.h"

#include <string.h>

#define MOST_ELEMENTS_SHOWN 8
#define LONGEST_QUOTE 60

static void add_constant(Text *text, const Tensor *tensor) {
    bool readable = tensor->count > 0 && term_element(tensor, 0).kind != TERM_UNKNOWN;
    text_add(text, "the constant ");
    data_print_type(text, tensor);
    if (readable && tensor->count <= MOST_ELEMENTS_SHOWN) {
        text_add(text, " = ");
        data_print_contents(text, tensor, MOST_ELEMENTS_SHOWN);
    }
}

static void add_tensor(Text *text, const Value *value) {
    if (value->constant) {
        add_constant(text, value->constant);
        return;
    }
    if (value->name) {
        text_add_quoted(text, bytes_of(value->name));
        text_add(text, ": ");
    }
    type_print(text, &value->type);
}

static void add_other_attrs(Text *text, const OtherAttrs *others) {
    const char *separator = "";
    text_add(text, "{");
    for (size_t i = 0; i < others->view->attr_count; i++) {
        const char *name = others->view->attrs[i].name;
        if (!is_other_attr(others, name))
            continue;
        text_add(text, separator);
        text_add_printable(text, bytes_of(name));
        separator = ", ";
    }
    text_add(text, "}");
}

void term_describe(Text *text, Term term) {
    if (term.kind == TERM_TENSOR) {
        add_tensor(text, term.value);
    } else if (term.kind == TERM_ATTRS) {
        add_other_attrs(text, term.attrs);
    } else {
        term_print(text, term);
    }
}

void term_describe_source(Text *text, Term term) {
    const Value *value = term.kind == TERM_TENSOR ? term.value : NULL;
    if (!value || value->constant) {
        term_describe(text, term);
    } else if (value->producer) {
        if (value->index > 0)
            text_printf(text, "output %u of ", value->index + 1);
        node_describe(text, value->producer);
    } else {
        text_add(text, value->is_input ? "the input " : "the initializer ");
        text_add_quoted(text, bytes_of(value->name ? value->name : ""));
    }
}

void span_quote(Text *text, Span span) {
    Bytes rest = span_text(span);
    size_t size = strcspn(rest.data, "\r\n");
    size = size < rest.size ? size : rest.size;
    if (size > LONGEST_QUOTE)
        for (size = LONGEST_QUOTE; (rest.data[size] & 0xC0) == 0x80;)
            size--;
    text_add(text, "`");
    text_add_printable(text, (Bytes){rest.data, size});
    text_add(text, size < rest.size ? "...`" : "`");
}

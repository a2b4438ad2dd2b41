/* Following an unknown upstream, to the place where it arose. */
#include "graph/describe.h"
#include "ops/infer/infer.h"
#include "tools/explain/wording.h"

/* A long chain must not be walked to its start for each node on it. */
#define MOST_STEPS_UPSTREAM 2000

bool value_lacks(const Value *value, MissingFact lack) {
    if (lack == LACK_CONTENTS)
        return !value->constant;
    if (lack == LACK_DTYPE)
        return value->type.dtype == DTYPE_UNKNOWN;
    for (int i = 0; i < value->type.rank; i++)
        if (!dim_is_known(value->type.dims[i]))
            return true;
    return !value->type.has_rank;
}

/* An operator that has no inference loses the knowledge whatever its inputs are. */
static const Value *lacking_input(Ops *ops, const Node *node, MissingFact lack) {
    if (!node || (lack != LACK_CONTENTS && !node->function && !infer_supports(ops, node->op)))
        return NULL;
    for (size_t i = 0; i < node->input_count; i++)
        if (node_input(node, i) && value_lacks(node_input(node, i), lack))
            return node_input(node, i);
    return NULL;
}

static void explain_node(Wording *wording, const Node *node) {
    node_describe(&wording->detail, node);
    if (node->op != OP_NONE || node->function || wording->help.size)
        return;
    text_add(&wording->help, "load a pack that declares ");
    operator_describe(&wording->help, node->domain, node->op_type);
    text_add(&wording->help, " with `op`, and gives it `returns` or `means`");
}

void help_with_contents(Wording *wording, const Value *value) {
    bool folds = value->producer && value->producer->op != OP_NONE &&
                 !lacking_input(NULL, value->producer, LACK_CONTENTS);
    if (value->is_input && value->initial) {
        text_add(&wording->detail, ", which callers may override");
        text_add(&wording->flag, "--freeze-initializers");
    } else if (folds) {
        text_add(&wording->help, "its inputs are constant, so `default` may fold it into one");
    }
}

void explain_lack(Wording *wording, Ops *ops, const Value *value, Span called, MissingFact lack) {
    Text *text = &wording->detail;
    if (lack != LACK_CONTENTS)
        text_add(text, lack == LACK_SHAPE ? "the shape of " : "the element type of ");
    if (called.source)
        span_quote(text, called);
    else
        text_add_quoted(text, bytes_of(value->name ? value->name : ""));
    if (lack == LACK_CONTENTS) {
        text_add(text, " is not a constant but ");
        term_describe_source(text, term_tensor((Value *)value));
        help_with_contents(wording, value);
        return;
    }
    const Value *input = NULL;
    size_t steps = 0;
    for (; steps < MOST_STEPS_UPSTREAM && (input = lacking_input(ops, value->producer, lack));
         steps++)
        value = input;
    text_add(text, input ? " is unknown as far back as " : " comes from ");
    if (value->producer) {
        explain_node(wording, value->producer);
        return;
    }
    term_describe_source(text, term_tensor((Value *)value));
    graph_describe_place(text, value->graph);
    text_add(text, value->graph->function ? ", which depends on the caller"
                                          : ", for which the model declares none");
}

/* The first symbol in it that is not computed from others, or NULL. */
static const Symbol *first_symbol(Dim dim) {
    for (size_t i = 0; dim.expr && i < dim.expr->term_count; i++) {
        if (dim.expr->terms[i].factor_count == 0)
            continue;
        const Symbol *symbol = dim.expr->terms[i].factors[0];
        if (symbol->kind <= SYMBOL_FRESH)
            return symbol;
        return first_symbol(dim_is_number(symbol->left) ? symbol->right : symbol->left);
    }
    return NULL;
}

void explain_symbol(Wording *wording, Ops *ops, Dim dim) {
    const Symbol *symbol = first_symbol(dim);
    Text *text = &wording->detail;
    dim_print(text, symbol ? dim_of_symbol(ops->model->dims, symbol) : dim);
    if (symbol && symbol->kind == SYMBOL_NAMED) {
        text_add(text, " is chosen at run time");
        text_add(&wording->flag, "--dim ");
        text_add_printable(&wording->flag, bytes_of(symbol->name));
        text_add(&wording->flag, "=SIZE");
    } else if (symbol && symbol->origin && symbol->origin->producer) {
        text_add(text, " is a dimension that comes from ");
        explain_node(wording, symbol->origin->producer);
    } else if (symbol && symbol->origin && symbol->origin->name) {
        text_add(text, " is a dimension of ");
        text_add_quoted(text, bytes_of(symbol->origin->name));
        text_add(text, " that has no size or name");
    } else {
        text_add(text, " is not known to be any one number");
    }
}

/* Words for each way in which a rule can fail to go on. */
#include "graph/describe.h"
#include "tools/explain/wording.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

/* Numbers that differ by less were probably meant to be equal. */
#define NEARLY 1e-5

typedef struct MissReport {
    Wording *wording;
    Ops *ops;
    const NotedValues *values;
    const Miss *miss;
    const Value *value; /* The one seen, if it is a tensor. */
} MissReport;

static void add_found(const MissReport *c) {
    text_add(&c->wording->detail, "found ");
    term_describe_source(&c->wording->detail, c->miss->seen);
}

/* Axes, defaults, broadcasts and old forms of operators all depend on the shapes of inputs. */
static void blame_shapes(const MissReport *c, const Node *node) {
    for (size_t i = 0; node && i < node->input_count; i++) {
        const Value *input = node_input(node, i);
        if (input && value_lacks(input, LACK_SHAPE)) {
            text_add(&c->wording->detail, "; unknown, because ");
            explain_lack(c->wording, c->ops, input, (Span){0}, LACK_SHAPE);
            return;
        }
    }
}

/* The node whose call in the pattern holds the part that failed, or else the latest. */
static const Node *node_at_fault(const Miss *miss) {
    Span part = miss->origin.expr->span;
    for (size_t i = miss->matched; i-- > 0;) {
        Span call = miss->nodes[i].pattern->span;
        if (call.source == part.source && call.start <= part.start && part.end <= call.end)
            return miss->nodes[i].node;
    }
    return miss->matched ? miss->nodes[miss->matched - 1].node : NULL;
}

static void wrong_operator(const MissReport *c) {
    const Signature *wanted = expr_operator(c->miss->origin.expr);
    const Node *node = c->value ? c->value->producer : NULL;
    Text *help = &c->wording->help;
    text_add(&c->wording->headline,
             wanted ? "expected " : "expected the first output of a node without subgraphs");
    if (wanted)
        operator_describe(&c->wording->headline, wanted->domain, wanted->name);
    add_found(c);
    if (!node || !wanted || strcmp(node->op_type, wanted->name) != 0 ||
        strcmp(node->domain, wanted->domain) != 0)
        return;
    if (node->function)
        text_add(help, "that node calls a function of the model; --inline-functions puts "
                       "its body in its place");
    else if (node->op == OP_NONE)
        text_printf(help,
                    "the model imports version %" PRId64 " of that domain, for which the "
                    "operator is not declared",
                    graph_opset(node->graph, node->domain));
    else
        text_add(
            help,
            "a call matches only the node's first output; `match a, b = ...` names the others");
}

static void opaque_node(const MissReport *c) {
    const Node *node = c->value ? c->value->producer : NULL;
    text_add(&c->wording->headline, "no rule matches this form of the operator");
    add_found(c);
    if (node)
        text_printf(&c->wording->detail, ", at opset %" PRId64,
                    graph_opset(node->graph, node->domain));
    blame_shapes(c, node);
    if (!c->wording->help.size)
        text_add(&c->wording->help, "a node of an older opset is matched only if it provably "
                                    "behaves like the operator's newest version");
}

static void not_constant(const MissReport *c) {
    text_add(&c->wording->headline, "expected a constant");
    add_found(c);
    if (c->value)
        help_with_contents(c->wording, c->value);
}

static void help_with_number(const MissReport *c) {
    const Tensor *tensor = c->value ? c->value->constant : NULL;
    Term seen = tensor && tensor->count ? term_element(tensor, 0) : c->miss->seen;
    if (!term_is_number(seen) || !term_is_number(c->miss->wanted) || c->wording->help.size)
        return;
    double wanted = term_to_real(c->miss->wanted);
    bool is_near = fabs(term_to_real(seen) - wanted) <= NEARLY * fabs(wanted);
    if (is_near && seen.kind == TERM_FLOAT &&
        seen.real != dtype_round(seen.dtype ? seen.dtype : DTYPE_DOUBLE, wanted) &&
        c->miss->origin.expr->kind != EXPR_NEAR)
        text_add(&c->wording->help, "write `~` before a number to allow for rounding");
    else if (is_near && tensor && tensor->rank > 0 && tensor_is_uniform(tensor))
        text_add(&c->wording->help, "a number matches a constant of rank 1 or more only if "
                                    "broadcasting it provably keeps the result's shape");
}

static void different(const MissReport *c) {
    const Expr *expr = c->miss->origin.expr;
    Text *detail = &c->wording->detail;
    text_add(&c->wording->headline, c->miss->unsure ? "this is not known to be " : "expected ");
    span_quote(&c->wording->headline, expr->span);
    add_found(c);
    if (expr->kind == EXPR_VARIABLE || expr->kind == EXPR_SPLAT || expr->kind == EXPR_DEFINE) {
        text_add(detail, ", but ");
        span_quote(detail, expr->span);
        text_add(detail, " is ");
        term_describe_source(detail, c->miss->wanted);
    }
    if (c->miss->unsure)
        blame_shapes(c, node_at_fault(c->miss));
    if (c->value && !c->value->constant && c->miss->wanted.kind != TERM_TENSOR)
        help_with_contents(c->wording, c->value);
    help_with_number(c);
}

static void extra_argument(const MissReport *c) {
    bool is_input = c->miss->kind == MISS_EXTRA_INPUT;
    Text *detail = &c->wording->detail;
    text_printf(&c->wording->headline, "the node has an %s that this call leaves out",
                is_input ? "input" : "attribute");
    if (is_input) {
        text_printf(detail, "input %" PRId64 " is ", c->miss->wanted.integer + 1);
    } else {
        text_add(detail, "`");
        text_add_printable(detail, bytes_of(c->miss->detail));
        text_add(detail, "` is ");
    }
    term_describe_source(detail, c->miss->seen);
    if (c->miss->unsure)
        blame_shapes(c, node_at_fault(c->miss));
    if (!c->wording->help.size)
        text_add(&c->wording->help, is_input ? "match it, as `name?` if it may be omitted"
                                             : "name it, or take all the others with `**rest`");
}

static void wrong_length(const MissReport *c) {
    bool is_call = expr_is_node(c->miss->origin.expr) || expr_operator(c->miss->origin.expr);
    text_add(&c->wording->headline, is_call ? "the node has more inputs or outputs than are named"
                                            : "expected a list of another length");
    text_add(&c->wording->detail, is_call ? "left over: " : "found ");
    term_describe_source(&c->wording->detail, c->miss->seen);
}

static void wrong_type(const MissReport *c) {
    bool of_rank = c->miss->kind == MISS_RANK;
    MissingFact lack = of_rank ? LACK_SHAPE : LACK_DTYPE;
    if (c->miss->wanted.kind == TERM_INT)
        text_printf(&c->wording->headline, "this shape does not fit a tensor of rank %" PRId64,
                    c->miss->wanted.integer);
    else
        text_printf(&c->wording->headline, "the %s is not known",
                    of_rank ? "rank" : "element type");
    add_found(c);
    if (c->miss->unsure && c->value && value_lacks(c->value, lack)) {
        text_add(&c->wording->detail, "; unknown, because ");
        explain_lack(c->wording, c->ops, c->value, (Span){0}, lack);
    }
}

static void failed_condition(const MissReport *c) {
    const Decl *decl = c->miss->code->decl;
    Text *headline = &c->wording->headline;
    if (decl->kind == DECL_OP) {
        operator_describe(headline, decl->signature->domain, decl->signature->name);
        text_add(headline, " requires this, and it is ");
    } else {
        text_add(headline, "this condition is ");
    }
    text_add(headline, c->miss->unsure ? "unknown" : "false");
    values_explain_condition(c->values, c->wording, c->miss);
}

static void declined(const MissReport *c) {
    const Obstacle *obstacle = &c->miss->obstacle;
    text_add(&c->wording->headline, "it matches, but is declined");
    text_add(&c->wording->detail, c->miss->detail);
    if (obstacle->needed_opset) {
        text_printf(&c->wording->detail, "; it needs opset %" PRId64, obstacle->needed_opset);
        text_printf(&c->wording->flag, "--opset %" PRId64, obstacle->needed_opset);
    } else if (obstacle->help) {
        text_add(&c->wording->help, obstacle->help);
    } else if (strstr(c->miss->detail, "unknown")) {
        values_explain_unknown(c->values, c->wording);
    }
}

static void negated(const MissReport *c) {
    text_add(&c->wording->headline, c->miss->unsure ? "the pattern under `not` may match"
                                                    : "the pattern under `not` matches");
    if (c->miss->seen.kind != TERM_NONE)
        add_found(c);
}

/* A kind of miss has either a function that describes it, or a fixed headline. */
static const struct {
    void (*describe)(const MissReport *c);
    const char *headline;
    const char *help;
} kinds[] = {
    [MISS_OPERATOR] = {.describe = wrong_operator},
    [MISS_OPAQUE] = {.describe = opaque_node},
    [MISS_OTHER_GRAPH] =
        {.headline = "this node lies outside the subgraph, and a match stays in one graph"},
    [MISS_KEPT] = {.headline = "--keep protects this node"},
    [MISS_OMITTED] = {.headline = "the node omits this",
                      .help = "write `?` after it to allow that"},
    [MISS_NOT_CONSTANT] = {.describe = not_constant},
    [MISS_DIFFERENT] = {.describe = different},
    [MISS_DTYPE] = {.describe = wrong_type},
    [MISS_RANK] = {.describe = wrong_type},
    [MISS_EXTRA_INPUT] = {.describe = extra_argument},
    [MISS_EXTRA_ATTR] = {.describe = extra_argument},
    [MISS_LENGTH] = {.describe = wrong_length},
    [MISS_NEGATED] = {.describe = negated},
    [MISS_NO_SIBLING] = {.headline = "no other node nearby matches this"},
    [MISS_CONDITION] = {.describe = failed_condition},
    [MISS_DECLINED] = {.describe = declined},
};

Span explain_miss(Wording *wording, Ops *ops, const NotedValues *values, const Miss *miss) {
    MissReport c = {wording, ops, values, miss,
                    miss->seen.kind == TERM_TENSOR ? miss->seen.value : NULL};
    if (kinds[miss->kind].describe) {
        kinds[miss->kind].describe(&c);
    } else {
        text_add(&wording->headline, kinds[miss->kind].headline);
        text_add(&wording->help, kinds[miss->kind].help ? kinds[miss->kind].help : "");
        if (miss->seen.kind != TERM_NONE)
            add_found(&c);
    }
    return miss->obstacle.expr ? miss->obstacle.expr->span : miss->origin.expr->span;
}

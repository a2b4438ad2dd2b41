/* Symbols and interned expressions: making them, inspecting them and printing them. */
#include "graph/dim_pool.h"

#include <inttypes.h>
#include <string.h>

/* Bounds every walk through an expression and the operands of its symbols. */
#define MAX_EXPRESSION_SIZE 64

const DimExpr dim_unknown_expr = {0};

DimPool *dim_pool_new(Arena *arena) {
    DimPool *pool = NEW(arena, DimPool);
    pool->arena = arena;
    return pool;
}

static bool expression_matches(const void *item, const void *key) {
    const DimExpr *expr = item;
    const Poly *poly = key;
    if (expr->term_count != poly->count)
        return false;
    for (size_t i = 0; i < poly->count; i++) {
        const DimTerm *a = &expr->terms[i];
        const Monomial *b = &poly->terms[i];
        if (a->coefficient != b->coefficient || a->factor_count != b->degree)
            return false;
        for (size_t j = 0; j < b->degree; j++)
            if (a->factors[j] != b->factors[j])
                return false;
    }
    return true;
}

static DimExpr *new_expression(Arena *arena, const Poly *poly, uint64_t hash) {
    DimTerm *terms = NEW_ARRAY(arena, DimTerm, poly->count);
    for (size_t i = 0; i < poly->count; i++) {
        const Monomial *term = &poly->terms[i];
        const Symbol **factors = NEW_ARRAY(arena, const Symbol *, term->degree);
        for (size_t j = 0; j < term->degree; j++)
            factors[j] = term->factors[j];
        terms[i] = (DimTerm){term->coefficient, term->degree, factors};
    }
    DimExpr *expr = NEW(arena, DimExpr);
    *expr = (DimExpr){poly->count, terms, hash, false};
    return expr;
}

Dim dim_of_poly(DimPool *pool, const Poly *poly) {
    if (poly->unknown)
        return dim_unknown();
    if (poly->count == 0 || poly->terms[0].degree == 0)
        return dim_of(poly_constant(poly));
    uint64_t hash = 0;
    uint32_t size = 0;
    for (size_t i = 0; i < poly->count; i++) {
        const Monomial *term = &poly->terms[i];
        hash = hash_mix(hash, (uint64_t)term->coefficient);
        for (size_t j = 0; j < term->degree; j++) {
            hash = hash_mix(hash, term->factors[j]->id);
            size += term->factors[j]->size;
        }
    }
    if (size > MAX_EXPRESSION_SIZE)
        return dim_unknown();
    DimExpr *expr = table_find(&pool->expressions, hash, expression_matches, poly);
    if (!expr) {
        expr = new_expression(pool->arena, poly, hash);
        table_add(pool->arena->context, &pool->expressions, hash, expr);
    }
    return (Dim){expr, 0};
}

Dim dim_of_symbol(DimPool *pool, const Symbol *symbol) {
    Poly poly;
    poly_clear(&poly);
    poly_add_term(&poly, &(Monomial){1, 1, {symbol}});
    return dim_of_poly(pool, &poly);
}

const Symbol *dim_symbol(Dim dim) {
    const DimTerm *term = dim.expr && dim.expr->term_count == 1 ? dim.expr->terms : NULL;
    return term && term->coefficient == 1 && term->factor_count == 1 ? term->factors[0] : NULL;
}

static Symbol *new_symbol(DimPool *pool, SymbolKind kind) {
    Symbol *symbol = NEW(pool->arena, Symbol);
    symbol->kind = kind;
    symbol->id = pool->symbol_count++;
    symbol->range = (DimRange){0, INT64_MAX};
    symbol->by_name = symbol->replacement = dim_unknown();
    symbol->stays_nonempty = kind < SYMBOL_FRESH;
    symbol->size = 1;
    symbol->newest_fresh = kind == SYMBOL_FRESH ? symbol->id + 1 : 0;
    return symbol;
}

Dim dim_named(DimPool *pool, const char *name) {
    Symbol *symbol = map_get_text(&pool->names, name);
    if (!symbol) {
        symbol = new_symbol(pool, SYMBOL_NAMED);
        symbol->name = arena_strdup(pool->arena, name);
        map_put_text(pool->arena->context, &pool->names, symbol->name, symbol);
    }
    return dim_of_symbol(pool, symbol);
}

static bool axis_matches(const void *item, const void *key) {
    const Symbol *a = item;
    const Symbol *b = key;
    return a->origin == b->origin && a->axis == b->axis && a->name == b->name;
}

Dim dim_of_axis(DimPool *pool, Dim declared, const struct Value *input, int axis) {
    Symbol *first = symbol_to_change(dim_symbol(declared));
    if (!first || first->kind != SYMBOL_NAMED || first->ordinal > 1)
        return declared;
    Symbol key = {.name = first->name, .origin = input, .axis = axis};
    uint64_t hash = hash_mix((uintptr_t)input, (uint64_t)axis);
    Symbol *symbol = table_find(&pool->axes, hash, axis_matches, &key);
    if (!symbol) {
        symbol = first->namesakes == 0 ? first : new_symbol(pool, SYMBOL_NAMED);
        symbol->name = first->name;
        symbol->origin = input;
        symbol->axis = axis;
        symbol->ordinal = ++first->namesakes;
        symbol->by_name = declared;
        pool->has_namesakes |= symbol != first;
        table_add(pool->arena->context, &pool->axes, hash, symbol);
    }
    return dim_of_symbol(pool, symbol);
}

bool dim_has_namesakes(const DimPool *pool) {
    return pool->has_namesakes;
}

Dim dim_fresh(DimPool *pool, SymbolKind kind, const struct Value *origin) {
    Symbol *symbol = new_symbol(pool, kind);
    symbol->origin = origin;
    return dim_of_symbol(pool, symbol);
}

/* What Symbol.size and Symbol.newest_fresh say, for expressions. */
typedef struct DimWeight {
    uint32_t size;
    uint32_t newest_fresh;
} DimWeight;

static DimWeight add_weight(DimWeight weight, Dim dim) {
    for (size_t i = 0; dim.expr && i < dim.expr->term_count; i++) {
        const DimTerm *term = &dim.expr->terms[i];
        for (size_t j = 0; j < term->factor_count; j++) {
            weight.size += term->factors[j]->size;
            if (term->factors[j]->newest_fresh > weight.newest_fresh)
                weight.newest_fresh = term->factors[j]->newest_fresh;
        }
    }
    return weight;
}

static bool function_matches(const void *item, const void *key) {
    const Symbol *a = item;
    const Symbol *b = key;
    return a->kind == b->kind && dim_same(a->left, b->left) && dim_same(a->right, b->right);
}

static uint64_t hash_dim(Dim dim) {
    return dim.expr ? dim.expr->hash : (uint64_t)dim.number;
}

Dim dim_memoized(DimPool *pool, DimOperation operation, Dim a, Dim b) {
    DimMemo *answer =
        &pool->memo[hash_mix(hash_dim(a), hash_dim(b) + (uintptr_t)operation) % DIM_MEMO_SIZE];
    if (answer->operation != operation || answer->era != pool->era || !dim_same(answer->a, a) ||
        !dim_same(answer->b, b)) {
        Dim result = operation(pool, a, b);
        *answer = (DimMemo){operation, a, b, result, pool->era};
    }
    return answer->result;
}

bool dim_goes_before(Dim a, Dim b) {
    if (!a.expr || !b.expr)
        return a.expr != NULL;
    uint32_t first_a = a.expr->terms[0].factors[0]->id;
    uint32_t first_b = b.expr->terms[0].factors[0]->id;
    return first_a != first_b ? first_a < first_b : a.expr->hash < b.expr->hash;
}

void symbol_update_range(Symbol *symbol) {
    symbol->range =
        symbol->kind < SYMBOL_MIN
            ? (DimRange){0, INT64_MAX}
            : range_of_function(symbol->kind, dim_range(symbol->left), dim_range(symbol->right));
    if (symbol->range.low < symbol->lowest && symbol->lowest <= symbol->range.high)
        symbol->range.low = symbol->lowest;
}

Dim dim_of_function(DimPool *pool, SymbolKind kind, Dim left, Dim right) {
    DimWeight weight = add_weight(add_weight((DimWeight){1, 0}, left), right);
    if (!dim_is_known(left) || !dim_is_known(right) || weight.size > MAX_EXPRESSION_SIZE)
        return dim_unknown();
    bool swap = kind != SYMBOL_FLOOR_DIV && kind != SYMBOL_OR && dim_goes_before(right, left);
    Symbol key = {.kind = kind, .left = swap ? right : left, .right = swap ? left : right};
    uint64_t hash = hash_mix(hash_mix(kind, hash_dim(key.left)), hash_dim(key.right));
    Symbol *symbol = table_find(&pool->functions, hash, function_matches, &key);
    if (!symbol) {
        symbol = new_symbol(pool, kind);
        symbol->left = key.left;
        symbol->right = key.right;
        symbol->size = weight.size;
        symbol->newest_fresh = weight.newest_fresh;
        table_add(pool->arena->context, &pool->functions, hash, symbol);
        ARENA_PUSH(pool->arena, &pool->function_list, symbol);
    }
    symbol_update_range(symbol); /* Facts may have been learned since it was made. */
    return dim_is_known(symbol->replacement) ? symbol->replacement : dim_of_symbol(pool, symbol);
}

bool dim_is_from_inputs(Dim dim) {
    return dim_is_known(dim) && add_weight((DimWeight){0}, dim).newest_fresh == 0;
}

bool dim_is_simpler(Dim a, Dim b) {
    if (!dim_is_known(a) || !dim_is_known(b))
        return dim_is_known(a);
    if (a.expr == b.expr)
        return false;
    DimWeight x = add_weight((DimWeight){0}, a);
    DimWeight y = add_weight((DimWeight){0}, b);
    return x.newest_fresh != y.newest_fresh ? x.newest_fresh < y.newest_fresh : x.size < y.size;
}

bool dim_mentions(Dim dim, bool (*test)(const Symbol *symbol, const void *data), const void *data) {
    for (size_t i = 0; dim.expr && i < dim.expr->term_count; i++) {
        const DimTerm *term = &dim.expr->terms[i];
        for (size_t j = 0; j < term->factor_count; j++) {
            const Symbol *symbol = term->factors[j];
            if (test(symbol, data) || dim_mentions(symbol->left, test, data) ||
                dim_mentions(symbol->right, test, data))
                return true;
        }
    }
    return false;
}

/* Where a symbol is printed, from the place that needs parentheses least. */
typedef enum SymbolPlace { ALONE, IN_SUM, IN_PRODUCT } SymbolPlace;

static void print_symbol(Text *text, const Symbol *symbol, SymbolPlace place);

static void print_operand(Text *text, Dim dim) {
    const DimExpr *sum = dim.expr;
    if (sum && sum->term_count == 1 && sum->terms[0].coefficient == 1 &&
        sum->terms[0].factor_count == 1) {
        print_symbol(text, sum->terms[0].factors[0], IN_PRODUCT);
        return;
    }
    text_add(text, dim_is_number(dim) ? "" : "(");
    dim_print(text, dim);
    text_add(text, dim_is_number(dim) ? "" : ")");
}

/* Exporters name some axes by a formula, such as "past + seq". */
static void print_name(Text *text, const Symbol *symbol, SymbolPlace place) {
    bool encloses =
        (place != ALONE || symbol->ordinal > 1) && strpbrk(symbol->name, " +-*/%^&|<>=,");
    text_add(text, encloses ? "(" : "");
    text_add_printable(text, bytes_of(symbol->name));
    text_add(text, encloses ? ")" : "");
    if (symbol->ordinal > 1)
        text_printf(text, "#%" PRIu32, symbol->ordinal);
}

static void print_symbol(Text *text, const Symbol *symbol, SymbolPlace place) {
    if (symbol->kind == SYMBOL_NAMED) {
        print_name(text, symbol, place);
    } else if (symbol->kind < SYMBOL_MIN) {
        text_printf(text, "?%" PRIu32, symbol->id);
    } else if (symbol->kind == SYMBOL_FLOOR_DIV) {
        text_add(text, place == IN_PRODUCT ? "(" : "");
        print_operand(text, symbol->left);
        text_add(text, " // ");
        print_operand(text, symbol->right);
        text_add(text, place == IN_PRODUCT ? ")" : "");
    } else {
        text_add(text, symbol->kind == SYMBOL_MIN   ? "min("
                       : symbol->kind == SYMBOL_MAX ? "max("
                       : symbol->kind == SYMBOL_OR  ? "("
                                                    : "broadcast(");
        dim_print(text, symbol->left);
        text_add(text, symbol->kind == SYMBOL_OR ? " or " : ", ");
        dim_print(text, symbol->right);
        text_add(text, ")");
    }
}

/* How often a symbol is among the first `count` factors. */
static size_t power_in(const DimTerm *term, size_t count, const Symbol *symbol) {
    size_t power = 0;
    for (size_t i = 0; i < count; i++)
        power += term->factors[i] == symbol;
    return power;
}

/* Whether every term of a sum has this factor of one of them. */
static bool is_common(const DimExpr *sum, const DimTerm *term, size_t index) {
    const Symbol *symbol = term->factors[index];
    size_t power = power_in(term, index + 1, symbol);
    for (size_t i = 0; i < sum->term_count; i++)
        if (power_in(&sum->terms[i], sum->terms[i].factor_count, symbol) < power)
            return false;
    return sum->term_count > 1;
}

/* Leaves out the `common` factors of the sum. */
static void print_term(Text *text, const DimExpr *sum, size_t index, size_t common) {
    const DimTerm *term = &sum->terms[index];
    bool negative = term->coefficient < 0;
    uint64_t magnitude = negative ? -(uint64_t)term->coefficient : (uint64_t)term->coefficient;
    size_t factors = term->factor_count - common;
    bool scaled = magnitude != 1 || factors == 0;
    SymbolPlace place = scaled || factors > 1 || (index == 0 && negative) ? IN_PRODUCT
                        : sum->term_count > 1                             ? IN_SUM
                                                                          : ALONE;
    if (index == 0)
        text_add(text, negative ? "-" : "");
    else
        text_add(text, negative ? " - " : " + ");
    if (scaled)
        text_printf(text, "%" PRIu64, magnitude);
    const char *separator = scaled ? " * " : "";
    for (size_t i = 0; i < term->factor_count; i++) {
        if (is_common(sum, term, i))
            continue;
        text_add(text, separator);
        separator = " * ";
        print_symbol(text, term->factors[i], place);
    }
}

/* A sum is kept multiplied out, but reads as the model computes it: `batch * (past + seq)`. */
static void print_sum(Text *text, const DimExpr *sum) {
    size_t common = 0;
    for (size_t i = 0; i < sum->terms[0].factor_count; i++) {
        if (!is_common(sum, &sum->terms[0], i))
            continue;
        print_symbol(text, sum->terms[0].factors[i], IN_PRODUCT);
        text_add(text, " * ");
        common++;
    }
    text_add(text, common > 0 ? "(" : "");
    for (size_t i = 0; i < sum->term_count; i++)
        print_term(text, sum, i, common);
    text_add(text, common > 0 ? ")" : "");
}

void dim_print(Text *text, Dim dim) {
    if (dim_is_number(dim))
        text_printf(text, "%" PRId64, dim.number);
    else if (!dim_is_known(dim))
        text_add(text, "?");
    else
        print_sum(text, dim.expr);
}

const char *dim_input_name(Arena *arena, Dim declared) {
    const Symbol *symbol = dim_symbol(declared);
    if (!symbol || symbol->kind != SYMBOL_INPUT)
        return dim_symbol_name(declared);
    return arena_printf(arena, "?%" PRIu32, symbol->id);
}

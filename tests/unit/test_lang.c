/* The trees that the parser and checker give the compiler. */
#include "unit.h"

#include "base/random.h"
#include "check/check.h"

static Program *load_unchecked(Context *context, Bytes text, bool authoring) {
    PackRequest request = {.name = "unit.rw", .text = text};
    return program_load(context, &request, 1, &(LoadOptions){.authoring = authoring});
}

static Program *load(Context *context, const char *text) {
    Program *program = load_unchecked(context, bytes_of(text), true);
    for (size_t i = 0; i < program->diagnostics.list.count; i++) {
        const Diagnostic *diagnostic = &program->diagnostics.list.items[i];
        ck_assert_msg(diagnostic->severity != SEVERITY_ERROR, "%s: %s", text, diagnostic->message);
    }
    return program;
}

static Decl *decl_at(const Program *program, size_t index) {
    return program->packs.items[1]->files.items[0]->decls.items[index];
}

/* As nested lists. A variable is its name and slot. */
static void spell(Text *text, const Expr *expr) {
    static const char *const signs[] = {
        "+", "-", "*", "/", "//", "%", "==", "!=", "<", "<=", ">", ">=", "in", "not-in"};
    static const char *const kinds[EXPR_DEFINITION + 1] = {
        [EXPR_ATTR] = "attr",
        [EXPR_SPLAT] = "*",
        [EXPR_REST] = "**",
        [EXPR_LIST] = "list",
        [EXPR_FOR] = "for",
        [EXPR_INDEX] = "at",
        [EXPR_SLICE] = "cut",
        [EXPR_NEGATE] = "-",
        [EXPR_COMPARE] = "is",
        [EXPR_AND] = "and",
        [EXPR_OR] = "or",
        [EXPR_COALESCE] = "??",
        [EXPR_IF] = "if",
        [EXPR_NOT] = "not",
        [EXPR_CONST] = "const",
        [EXPR_OPTIONAL] = "?",
        [EXPR_AS] = "@",
        [EXPR_EITHER] = "|",
        [EXPR_NEAR] = "~",
        [EXPR_SHARED] = "shared",
        [EXPR_WILDCARD] = "_",
        [EXPR_ERROR] = "error",
        [EXPR_DEFINITION] = "definition",
    };
    if (expr->kind == EXPR_LITERAL) {
        term_print(text, expr->value);
    } else if (expr->kind == EXPR_VARIABLE) {
        text_printf(text, "%s%u", expr->variable->name, expr->variable->slot);
    } else if (expr->kind == EXPR_OPERATOR) {
        text_add(text, expr->signature->name);
    } else {
        bool has_sign = expr->kind == EXPR_BINARY || expr->kind == EXPR_LINK;
        if (expr->kind == EXPR_NODE || expr->kind == EXPR_FUNCTION)
            text_printf(text, "(call %s",
                        expr->kind == EXPR_NODE ? expr->signature->name
                                                : builtins[expr->function].name);
        else
            text_printf(text, "(%s",
                        has_sign            ? signs[expr->op]
                        : kinds[expr->kind] ? kinds[expr->kind]
                                            : expr->decl->name);
        if (expr->kind == EXPR_INLINED) {
            text_add(text, " = ");
            spell(text, expr->body);
        }
        FOR_EACH_PART (part, expr) {
            text_add(text, " ");
            spell(text, part);
        }
        text_add(text, ")");
    }
}

static const char *spelling(Context *context, const Expr *expr) {
    Text text = {.context = context};
    spell(&text, expr);
    return text_string(&text);
}

static const char *expression(Arena *arena, const char *source) {
    Program *program = load(arena->context, arena_printf(arena, "fn f(a, b, c) = %s", source));
    return spelling(arena->context, decl_at(program, 0)->body);
}

static const char *pattern(Arena *arena, const char *source) {
    Program *program = load(arena->context, arena_printf(arena, "pattern p() = %s", source));
    return spelling(arena->context, decl_at(program, 0)->body);
}

TEST(expressions_bind_as_documented) {
    static const char *const cases[][2] = {
        {"a - b - c * -a[0]", "(- (- a0 b1) (* c2 (- (at a0 0))))"},
        {"a or not b == c and a", "(or a0 (and (not (is b1 (== c2))) a0))"},
        {"a == b >= 3", "(is a0 (== b1) (>= 3))"},
        {"(a == b) == c", "(is (is a0 (== b1)) (== c2))"},
        {"a ?? b + 1 not in c", "(is (?? a0 (+ b1 1)) (not-in c2))"},
        {"if a then b else c or a", "(if a0 b1 (or c2 a0))"},
        {"[a for a, b in zip(a, c) if b]", "(for a3 (call zip a0 c2) b4 a3 b4)"},
        {"[-1, -inf, 1.5e3, .25, *a[1:]]", "(list -1 -inf 1500 0.25 (* (cut a0 1)))"},
        {"-9223372036854775808", "-9223372036854775808"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        ck_assert_str_eq(expression(arena, cases[i][0]), cases[i][1]);
}

TEST(patterns_bind_as_documented) {
    static const char *const cases[][2] = {
        {"y @ Relu(x) + x", "(call Add (@ y0 (call Relu x1)) x1)"},
        {"not Relu * -x | Tanh | _", "(| (call Mul (not Relu) (call Neg x0)) Tanh (_))"},
        {"Conv(shared x, const w, const b?, **r)",
         "(call Conv (shared x0) (const w1) (? (const b2)) (** r3))"},
        {"x * -~0.5 - ~-2", "(call Sub (call Mul x0 (~ -0.5)) (~ -2))"},
        {"Transpose(_, perm=[0, *p]?)", "(call Transpose (_) (attr (? (list 0 (* p0)))))"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        ck_assert_str_eq(pattern(arena, cases[i][0]), cases[i][1]);
}

TEST(unreserved_keywords_are_names) {
    static const char *const words[] = {
        "use",         "include",  "domain",    "define", "param",    "fn",     "pattern",
        "op",          "builtin",  "rule",      "test",   "with",     "opset",  "input",
        "output",      "model",    "tolerance", "expect", "requires", "means",  "returns",
        "version",     "priority", "once",      "lossy",  "named",    "within", "rank",
        "float_types", "nonempty", "exact",     "rounds", "finite",   "carry"};
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        Text text = {.context = context};
        for (const char *at =
                 "fn $($) = $ rule $ once match $ = Relu(x) let y = $($) replace $ with y "
                 "test \"t\" input $: float[2] output $ expect $ rule r match Neg($) replace $";
             *at; at++)
            text_add_bytes(&text, *at == '$' ? bytes_of(words[i]) : (Bytes){at, 1});
        Program *program = load(context, text_string(&text));
        ck_assert_uint_eq(program->rules.count, 2);
        ck_assert_uint_eq(program->tests.items[0]->clauses.count, 3);
        const Expr *result = program->rules.items[1]->clauses.items[1].values.items[0];
        ck_assert_int_eq(result->kind, EXPR_VARIABLE);
    }
}

TEST(any_word_names_an_attribute_or_operator) {
    Program *program =
        load(context, "domain d = \"x\" version 3 "
                      "op d::if(a, b?, in: ints = [1, 2], then?: float, K: int) -> y, z? "
                      "op d::\"odd name\"(*xs) "
                      "rule r match d::if(x, in=[1], K=_) replace d::\"odd name\"(x)");
    const Signature *signature = program->operators.items[0]->signature;
    ck_assert_int_eq(signature->op, OP_STANDARD_COUNT);
    ck_assert_int_eq(signature->since, 3);
    ck_assert_uint_eq(signature->min_inputs, 1);
    ck_assert_uint_eq(signature->output_count, 2);
    ck_assert_int_eq(signature->attrs[0].fallback->ints[1], 2);
    ck_assert(!signature->attrs[1].required && signature->attrs[2].required);
    ck_assert_str_eq(program->operators.items[1]->signature->name, "odd name");
}

TEST(a_pattern_sees_its_own_defines_and_variables_hide_them) {
    Program *program =
        load(context, "define k = 2 pattern p() = k * float_types fn f(k, float) = [k, float]");
    const Expr *product = decl_at(program, 1)->body;
    ck_assert_int_eq(product->items.items[0]->kind, EXPR_DEFINE);
    ck_assert_int_eq(product->items.items[1]->kind, EXPR_VARIABLE);
    ck_assert_str_eq(spelling(context, decl_at(program, 2)->body), "(list k0 float1)");
}

TEST(for_makes_an_instance_of_each_entry) {
    Program *program =
        load(context, "define acts = [Relu] + [*[Tanh, Erf][:1]] "
                      "rule r for Act, n in zip(acts, [2 * i for i in range(5) if i > 2]) "
                      "match Act(x * -n) replace x");
    const DeclList *instances = &program->rules.items[0]->instances;
    ck_assert_uint_eq(instances->count, 2);
    ck_assert_uint_eq(instances->items[1]->index, program->rules.items[0]->index);
    ck_assert_str_eq(spelling(context, instances->items[0]->clauses.items[0].value),
                     "(call Relu (call Mul x0 -6))");
    ck_assert_str_eq(spelling(context, instances->items[1]->clauses.items[0].value),
                     "(call Tanh (call Mul x0 -8))");
}

TEST(a_for_list_folds_with_the_operations_of_the_vm) {
    static const char *const cases[][2] = {
        {"abs(-2)", "2"},
        {"[2] * 2", "(list 2 2)"},
        {"sorted([3, 1])[0] + max(*[4, 5])", "6"},
        {"none ?? 7 % -4", "-1"},
        {"bits(float16) + sum([1, 2])", "19"},
        {"7.5 // 2", "3"},
        {"split(name(Relu) + \",a\", \",\")", "(list \"Relu\" \"a\")"},
        {"zip([k], [1])[0]", "(list (k) 1)"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        Program *program = load(
            context,
            arena_printf(arena,
                         "param k = 1 rule r for n in [%s] match Relu(x) where known(n) replace x",
                         cases[i][0]));
        const Decl *instance = program->rules.items[0]->instances.items[0];
        ck_assert_str_eq(spelling(context, instance->clauses.items[1].value->items.items[0]),
                         cases[i][1]);
    }
}

/* A param may be set later, so nothing may be concluded from its value. */
TEST(what_depends_on_a_param_does_not_fold) {
    static const char *const cases[] = {"k + 1",    "k == 1",     "is_static([k])", "k ?? 2",
                                        "1 in [k]", "[k] == [k]", "abs(k)"};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const char *text = arena_printf(
            arena, "param k = 1 rule r for n in [%s] match Relu(x) where known(n) replace x",
            cases[i]);
        const Diagnostics *found = &load_unchecked(context, bytes_of(text), true)->diagnostics;
        ck_assert_uint_eq(found->error_count, 1);
        ck_assert_str_eq(found->list.items[0].message, "the list of 'for' must be a constant");
    }
}

TEST(each_use_of_a_named_pattern_gets_its_own_variables) {
    Program *program =
        load(context, "pattern p(a) = Relu(a) pattern p(a) = a * _b pattern q(a) = Neg(p(a)) "
                      "rule r match q(x) + q(x) replace x");
    ck_assert_str_eq(spelling(context, program->rules.items[0]->clauses.items[0].value),
                     "(call Add (q = (definition (call Neg (p = (| (definition (call Relu a2)) "
                     "(definition (call Mul a2 _b3))) a1))) x0) "
                     "(q = (definition (call Neg (p = (| (definition (call Relu a5)) (definition "
                     "(call Mul a5 _b6))) a4))) x0))");
}

TEST(a_file_with_errors_gives_names_and_types_for_the_rest) {
    static const char text[] = "fn broken( = 1\n fn dims(t) = shape(t)\n"
                               "rule r match Concat(*xs, axis=a)\n where rank(xs[0]) >\n"
                               "let s = dims(nowhere) let n = s[a] replace Rel(xs[n])";
    Program *program = load_unchecked(context, bytes_of(text), true);
    ck_assert_uint_eq(program->diagnostics.error_count, 4);
    ck_assert_uint_eq(possible(item_type(decl_at(program, 1)->type)), T_NUMBER);
    const Clause *clauses = decl_at(program, 2)->clauses.items;
    ck_assert_uint_eq(possible(item_type(clauses[0].value->items.items[0]->a->variable->type)),
                      T_TENSOR);
    ck_assert_ptr_eq(clauses[1].value->decl, decl_at(program, 1));
    ck_assert_uint_eq(possible(clauses[2].targets.items[0]->variable->type), T_NUMBER);
    ck_assert_str_eq(spelling(context, clauses[3].values.items[0]), "(error (at xs0 n3))");
}

TEST(the_syntax_tree_stays_as_written_with_its_comments) {
    Program *program = load(
        context, "# One.\r\nrule r for n in [2] # Two.\n  match x * n\n\n  #Three\n  replace x #");
    const AstFile *file = decl_at(program, 0)->file->syntax;
    static const char *const comments[] = {"# One.", "# Two.", "#Three", "#"};
    ck_assert_uint_eq(file->comments.count, COUNT_OF(comments));
    for (size_t i = 0; i < COUNT_OF(comments); i++) {
        ck_assert(bytes_is(span_text(file->comments.items[i].span), comments[i]));
        ck_assert_int_eq(file->comments.items[i].starts_line, i % 2 == 0);
    }
    const Ast *product = file->decls.items[0]->clauses.items[0].value;
    ck_assert_int_eq(product->kind, AST_BINARY);
    ck_assert_int_eq(product->b->kind, AST_NAME);
}

TEST(expect_sees_inputs_but_not_lets) {
    static const char text[] = "builtin remove_unused test \"t\" input x: float[N] let h = Relu(x) "
                               "output h expect h @ Relu(x) where shape(h) == [N]";
    const Decl *test = load(context, text)->tests.items[0];
    ck_assert_str_eq(spelling(context, test->clauses.items[3].values.items[0]),
                     "(@ h2 (call Relu x0))");
    ck_assert_int_eq(test->test.rules.items[0]->rule.pass, PASS_REMOVE_UNUSED);
    ck_assert_uint_eq(load_unchecked(context, bytes_of(text), false)->tests.count, 0);
}

TEST(doc_lines_go_to_the_pack_and_the_next_declaration) {
    Program *program =
        load(context, "## The pack.\r\n\r\n## One\r\n##   two\r\ndefine a = 1 ## Not a doc.\r\n"
                      "### Nor this.\r\ndefine b = \"\\x41\\n\\\"\"");
    ck_assert_str_eq(program->packs.items[1]->doc, "The pack.");
    ck_assert_str_eq(decl_at(program, 0)->doc, "One\n  two");
    ck_assert_str_eq(decl_at(program, 1)->doc, "");
    ck_assert_str_eq(decl_at(program, 1)->body->value.chars, "A\n\"");
}

/* Without `authoring`, a shipped file's tests are skipped by their indentation. */
TEST(skipping_tests_loses_no_rule_or_doc) {
    for (size_t i = 0; shipped_pack_name(i); i++) {
        PackRequest request = {.name = shipped_pack_name(i)};
        Program *brief = program_load(context, &request, 1, &(LoadOptions){0});
        Program *whole = program_load(context, &request, 1, &(LoadOptions){.authoring = true});
        ck_assert_uint_eq(brief->diagnostics.list.count + whole->diagnostics.list.count, 0);
        ck_assert_uint_eq(brief->rules.count, whole->rules.count);
        for (size_t j = 0; j < brief->rules.count; j++) {
            ck_assert_str_eq(brief->rules.items[j]->name, whole->rules.items[j]->name);
            ck_assert_str_eq(brief->rules.items[j]->doc, whole->rules.items[j]->doc);
        }
    }
}

/* Each cut leaves the text ending in another state of the parser. */
TEST(a_file_may_end_anywhere) {
    static const char text[] =
        "fn f(a) = [a for a in a if a] rule r match Relu(const x?) replace x";
    size_t refused = 0;
    for (size_t size = 0; size < sizeof text; size++)
        refused += load_unchecked(context, (Bytes){text, size}, true)->diagnostics.error_count > 0;
    /* All but nothing, the whole, and the `fn` with and without the space after it. */
    ck_assert_uint_eq(refused, sizeof text - 4);
}

TEST(a_query_sees_the_requested_packs) {
    Program *program = load(context, "pattern twice(x) = x + x");
    const Decl *query = program_add_query(program, bytes_of("twice(y) where rank(y) == 2"));
    ck_assert_uint_eq(query->clauses.count, 2);
    ck_assert_uint_lt(query->index, program->decl_count);
    ck_assert_ptr_null(program_add_query(program, bytes_of("Relu(x) replace x")));
    ck_assert_ptr_null(program_add_query(program, bytes_of("")));
}

typedef struct Reading {
    Program *program;
    size_t param;
    const char *text;
    Term value;
} Reading;

static void read_setting(void *data) {
    Reading *setting = data;
    Program *program = setting->program;
    setting->value = param_read_setting(&program->arena, decl_at(program, setting->param),
                                        bytes_of(setting->text));
}

TEST(a_setting_must_be_of_its_params_kind) {
    Program *program =
        load(context, "param n = 1 param x = 0.5 param s = \"a\" param types = [float]");
    static const Reading good[] = {
        {.param = 0, .text = "-3"}, {.param = 1, .text = "-inf"}, {.param = 2, .text = "/head/*"}};
    for (size_t i = 0; i < COUNT_OF(good); i++) {
        Reading setting = {program, good[i].param, good[i].text, {0}};
        read_setting(&setting);
        ck_assert_str_eq(setting.value.kind == TERM_STRING
                             ? setting.value.chars
                             : spelling(context, &(Expr){.value = setting.value}),
                         setting.text);
    }
    Reading setting = {program, 3, "[int8, double]", {0}};
    read_setting(&setting);
    ck_assert_int_eq(setting.value.items[1].integer, DTYPE_DOUBLE);
    static const Reading bad[] = {{.param = 0, .text = "1.5"},   {.param = 0, .text = ""},
                                  {.param = 0, .text = "1 + 1"}, {.param = 1, .text = "true"},
                                  {.param = 3, .text = "[1]"},   {.param = 0, .text = "1 rule r"}};
    for (size_t i = 0; i < COUNT_OF(bad); i++) {
        setting = (Reading){program, bad[i].param, bad[i].text, {0}};
        ASSERT_FAILS(context, read_setting, &setting, STATUS_USAGE, "takes");
    }
}

static const char sample[] =
    "domain d = \"x\" version 1 \n define acts = [ Relu , Tanh ] \n param k = 2 \n "
    "op d :: F ( a , b ? , s : ints = [ 1 ] ) -> y , z ? \n requires rank ( a ) > 1 \n means a * k "
    "\n "
    "fn f ( x ) = if x == none then 0 else sum ( [ i for i , _ in zip ( shape ( x ) [ 1 : ] , acts "
    ") ] ) \n "
    "pattern p ( x , n ) = not Erf + x | - x / ~ 0.5 \n let n = 1 \n "
    "rule r in fuse once for A in acts \n match y @ A ( Concat ( * xs , axis = 0 , ** r ) ) \n "
    "match all v = p ( y , n ) if n != 2 \n where f ( y ) in [ 1 , * n ] and len ( v ) > 0 \n "
    "let u , _ = d :: F ( xs [ 0 ] ?? 1 , ** r ) \n replace y with u \n "
    "test \"t\" \n with r \n opset 13 \n input x : float [ N , ? ] within [ 0 , 1 ] \n "
    "output Relu ( x ) \n expect shared const _ ";

/* Swaps, drops and repeats words of a valid file. Under a sanitizer this also finds misuse of the
 * partial trees that errors leave. */
TEST(mangled_files_get_messages_that_lie_in_the_text) {
    VECTOR(Bytes) words = {0};
    load(context, sample);
    for (const char *at = sample; *at; at = strchr(at, ' ') + 1)
        ARENA_PUSH(arena, &words, (Bytes){at, strcspn(at, " ") + 1});
    Random random = {1};
    size_t refused = 0;
    size_t rounds = unit_is_quick() ? 30 : 3000;
    for (size_t round = 0; round < rounds; round++) {
        Context *own = context_new(NULL);
        Text text = {.context = own};
        for (size_t i = 0; i < words.count; i++) {
            int64_t choice = random_between(&random, 0, 150);
            if (choice <= 1)
                text_add_bytes(&text, words.items[random_next(&random) % words.count]);
            if (choice % 2 || choice > 2)
                text_add_bytes(&text, words.items[i]);
        }
        const Diagnostics *found =
            &load_unchecked(own, (Bytes){text.data, text.size}, true)->diagnostics;
        for (size_t i = 0; i < found->list.count; i++) {
            Span span = found->list.items[i].span;
            ck_assert(span.source && span.start <= span.end && span.end <= span.source->text.size);
            diagnostic_print(&text, &found->list.items[i], false);
        }
        refused += found->error_count > 0;
        context_free(own);
    }
    ck_assert_uint_gt(refused, rounds * 2 / 3);
}

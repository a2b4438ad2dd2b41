// The grammar of rule files. A file is a flat run of pieces, each the head of a declaration or
// one clause, so that parsing can start again at any piece after an error. Which clauses a
// declaration may have is decided in src/check/, where the message can say more.

%name grammar
%token_prefix TOKEN_
%token_type {const Token *}
%default_type {Ast *}
%extra_context {Parser *p}
%stack_size 1500

%include {
#include "syntax/parser.h"

#define grammar_ENGINEALWAYSONSTACK
#define YYNOERRORRECOVERY
#define NO_ITEMS ((AstList){0})

void grammarInit(void *engine, Parser *p);
void grammarFinalize(void *engine);
void grammar(void *engine, int kind, const Token *token);
int grammarFallback(int kind);
}

%code {
void parse_pieces(Parser *p) {
    yyParser engine;
    grammarInit(&engine, p);
    for (;; p->next++) {
        grammar(&engine, p->next->kind, p->next);
        if (p->stop != STOP_NONE || p->next->kind == TOKEN_END)
            break;
    }
    grammarFinalize(&engine);
}
}

%syntax_error { p->stop = STOP_SYNTAX; }
%stack_overflow { p->stop = STOP_DEPTH; }

// src/syntax/token.h relies on this order: names, words that are keywords only where a name can't
// stand, then the reserved words.
%token NAME.
%fallback NAME
    USE INCLUDE DOMAIN DEFINE PARAM FN PATTERN OP BUILTIN RULE TARGET TEST
    WITH OPSET INPUT OUTPUT MODEL SET TOLERANCE EXPECT ACCEPT REJECT TENSORS BECAUSE
    REQUIRES MEANS RETURNS
    VERSION PRIORITY ONCE EXACT ROUNDS FINITE LOSSY NONEMPTY NAMED WITHIN PRIVATE EXCEPT CARRY.
%token MATCH WHERE LET REPLACE CONST AND OR NOT IN IF THEN ELSE FOR SHARED EACH ALL UNCHANGED NONE
    TRUE FALSE.
// `any` is a name, except before another name: see src/syntax/parse.c.
%token ANY INVALID.

%nonassoc REPLACE.
%nonassoc WITH.
%right ELSE.
%left BAR.
%left OR.
%left AND.
%right NOT.
%left EQUAL NOT_EQUAL LESS LESS_EQUAL GREATER GREATER_EQUAL IN.
%right OTHERWISE.
%left PLUS MINUS.
%left STAR SLASH SLASHES PERCENT.
%right COLON.
%right AT.
%left LBRACKET.

file ::= pieces.
pieces ::= .
pieces ::= pieces piece. { p->previous = p->piece; p->piece = p->next; }

// The value of --set. No text gives this token.
piece ::= SETTING expr(E). { p->setting = E; }

// Declarations

piece ::= USE(K) pack(N).     { syntax_import(p, DECL_USE, K, N); }
piece ::= include_head.
piece ::= include_head EXCEPT(K) globs(L). { syntax_modifier(p, MODIFIER_EXCEPT, K, L, NULL); }
include_head ::= INCLUDE(K) pack(N). { syntax_import(p, DECL_INCLUDE, K, N); }
%type globs {AstList}
globs(A) ::= pack(N).                { A = syntax_one(p, N); }
globs(A) ::= globs(L) COMMA pack(N). { A = syntax_add(p, L, N); }
pack(A) ::= name(A).
pack(A) ::= string(A).

piece ::= domain_head ASSIGN string(S) version. { syntax_body(p, S); }
version ::= .
version ::= VERSION(K) integer(V). { syntax_modifier(p, MODIFIER_VERSION, K, NO_ITEMS, V); }
domain_head ::= DOMAIN(K) NAME(N). { syntax_begin(p, DECL_DOMAIN, K, N); }

piece ::= value_head ASSIGN expr(E). { syntax_body(p, E); }
value_head ::= DEFINE(K) NAME(N). { syntax_begin(p, DECL_DEFINE, K, N); }
value_head ::= PRIVATE(K) DEFINE NAME(N). { syntax_begin(p, DECL_DEFINE, K, N); }
value_head ::= PARAM(K) NAME(N).  { syntax_begin(p, DECL_PARAM, K, N); }

piece ::= fn_head parameters ASSIGN expr(E). { syntax_body(p, E); }
fn_head ::= FN(K) NAME(N). { syntax_begin(p, DECL_FN, K, N); }
fn_head ::= PRIVATE(K) FN NAME(N). { syntax_begin(p, DECL_FN, K, N); }

piece ::= pattern_head parameters ASSIGN pattern(P). { syntax_body(p, P); }
pattern_head ::= PATTERN(K) NAME(N). { syntax_begin(p, DECL_PATTERN, K, N); }
pattern_head ::= PRIVATE(K) PATTERN NAME(N). { syntax_begin(p, DECL_PATTERN, K, N); }

parameters ::= LPAREN RPAREN.
parameters ::= LPAREN names(L) comma RPAREN. { p->decl->params = L; }

piece ::= BUILTIN(K) NAME(N). { syntax_begin(p, DECL_BUILTIN, K, N); }

piece ::= op_head LPAREN RPAREN op_outputs.
piece ::= op_head LPAREN op_params comma RPAREN op_outputs.
op_head ::= OP(K) reference(N). { syntax_import(p, DECL_OP, K, N); }
op_params ::= op_param.
op_params ::= op_params COMMA op_param.
op_param ::= target(N).                                  { syntax_op_param(p, N, NULL, NULL); }
op_param ::= target(N) COLON target(T).                  { syntax_op_param(p, N, T, NULL); }
op_param ::= target(N) COLON target(T) ASSIGN expr(E).   { syntax_op_param(p, N, T, E); }
op_outputs ::= .
op_outputs ::= ARROW op_results.
op_results ::= op_result.
op_results ::= op_results COMMA op_result.
op_result ::= target(N).            { syntax_op_output(p, N, NULL); }
op_result ::= target(N) IF name(I). { syntax_op_output(p, N, I); }

piece ::= rule_head modifiers.
rule_head ::= RULE(K) NAME(N). { syntax_begin(p, DECL_RULE, K, N); }
modifiers ::= .
modifiers ::= modifiers modifier.
modifier ::= IN(K) name(N).          { syntax_modifier(p, MODIFIER_PHASE, K, NO_ITEMS, N); }
modifier ::= PRIORITY(K) integer(N). { syntax_modifier(p, MODIFIER_PRIORITY, K, NO_ITEMS, N); }
modifier ::= ONCE(K).                { syntax_modifier(p, MODIFIER_ONCE, K, NO_ITEMS, NULL); }
modifier ::= EXACT(K).               { syntax_modifier(p, MODIFIER_EXACT, K, NO_ITEMS, NULL); }
modifier ::= ROUNDS(K).              { syntax_modifier(p, MODIFIER_ROUNDS, K, NO_ITEMS, NULL); }
modifier ::= LOSSY(K).               { syntax_modifier(p, MODIFIER_LOSSY, K, NO_ITEMS, NULL); }
modifier ::= FINITE(K).              { syntax_modifier(p, MODIFIER_FINITE, K, NO_ITEMS, NULL); }
modifier ::= NONEMPTY(K).            { syntax_modifier(p, MODIFIER_NONEMPTY, K, NO_ITEMS, NULL); }
modifier ::= FOR(K) loop_names(L) IN expr(E). [ELSE] { syntax_modifier(p, MODIFIER_FOR, K, L, E); }

piece ::= TARGET(K) NAME(N). { syntax_begin(p, DECL_TARGET, K, N); }

piece ::= TEST(K) STRING(N). { syntax_begin(p, DECL_TEST, K, N); }

// Clauses

piece ::= MATCH(K) pattern(P). { syntax_clause(p, CLAUSE_MATCH, K, NO_ITEMS, P, NULL); }
piece ::= MATCH(K) pattern_items(L) ASSIGN pattern(P).
    { syntax_clause(p, CLAUSE_MATCH, K, L, P, NULL); }
piece ::= MATCH(K) ALL targets(L) ASSIGN pattern(P) filter(C).
    { syntax_clause(p, CLAUSE_MATCH_ALL, K, L, P, C); }
piece ::= MATCH(K) ALL name(N) IN expr(L) ASSIGN pattern(P) filter(C) carry(E).
    { syntax_match_in(p, K, N, L, P, C, E); }
piece ::= WHERE(K) expr(E).    { syntax_clause(p, CLAUSE_WHERE, K, NO_ITEMS, E, NULL); }
piece ::= REQUIRES(K) expr(E). { syntax_clause(p, CLAUSE_REQUIRES, K, NO_ITEMS, E, NULL); }
piece ::= LET(K) targets(L) ASSIGN expr(E). { syntax_clause(p, CLAUSE_LET, K, L, E, NULL); }
piece ::= LET(K) targets(L) ASSIGN expr(E) NAMED string(N).
    { syntax_clause(p, CLAUSE_LET, K, L, E, N); }

piece ::= REPLACE(K) expr(E).      { syntax_values(p, CLAUSE_REPLACE, K, syntax_one(p, E)); }
piece ::= REPLACE(K) EACH expr(E). { syntax_values(p, CLAUSE_REPLACE_EACH, K, syntax_one(p, E)); }
piece ::= REPLACE(K) pairs(L).     { syntax_replace(p, K, L); }
%type pairs {AstList}
pairs(A) ::= expr(T) WITH expr(E).                { A = syntax_add(p, syntax_one(p, T), E); }
pairs(A) ::= pairs(L) COMMA expr(T) WITH expr(E). { A = syntax_add(p, syntax_add(p, L, T), E); }

piece ::= ACCEPT(K) pattern(P). { syntax_clause(p, CLAUSE_ACCEPT, K, NO_ITEMS, P, NULL); }
piece ::= REJECT(K) pattern(P). { syntax_clause(p, CLAUSE_REJECT, K, NO_ITEMS, P, NULL); }
piece ::= TENSORS(K) name(N).   { syntax_clause(p, CLAUSE_TENSORS, K, NO_ITEMS, N, NULL); }
piece ::= BECAUSE(K) string(S). { syntax_clause(p, CLAUSE_BECAUSE, K, NO_ITEMS, S, NULL); }

piece ::= MEANS(K) exprs(L).     { syntax_values(p, CLAUSE_MEANS, K, L); }
piece ::= RETURNS(K) types(L).   { syntax_values(p, CLAUSE_RETURNS, K, L); }
piece ::= OUTPUT(K) items(L).    { syntax_values(p, CLAUSE_OUTPUT, K, L); }
piece ::= EXPECT(K) patterns(L). { syntax_values(p, CLAUSE_EXPECT, K, L); }
piece ::= EXPECT(K) UNCHANGED.   { syntax_values(p, CLAUSE_EXPECT, K, NO_ITEMS); }

piece ::= WITH(K) runnables(L).   { syntax_modifier(p, MODIFIER_WITH, K, L, NULL); }
piece ::= OPSET(K) exprs(L).      { syntax_modifier(p, MODIFIER_OPSET, K, L, NULL); }
piece ::= MODEL(K) string(S).     { syntax_modifier(p, MODIFIER_MODEL, K, NO_ITEMS, S); }
piece ::= TOLERANCE(K) number(N). { syntax_modifier(p, MODIFIER_TOLERANCE, K, NO_ITEMS, N); }
piece ::= SET(K) runnable(N) ASSIGN expr(E).
    { syntax_modifier(p, MODIFIER_SET, K, syntax_one(p, N), E); }
%type runnables {AstList}
runnables(A) ::= runnable(N).                    { A = syntax_one(p, N); }
runnables(A) ::= runnables(L) COMMA runnable(N). { A = syntax_add(p, L, N); }
runnable(A) ::= pack(A).
runnable(A) ::= NAME(D) DOT NAME(N). { A = syntax_qualified(p, D, N); }

piece ::= tensors.
%type tensors {const Token *}
tensors(K) ::= INPUT|CONST(K) name(N) COLON type(T) contents(V) bounds(B).
    { syntax_tensor(p, K, N, T, V, B); }
tensors(K) ::= tensors(K) COMMA name(N) COLON type(T) contents(V) bounds(B).
    { syntax_tensor(p, K, N, T, V, B); }
contents(A) ::= .               { A = NULL; }
contents(A) ::= ASSIGN expr(E). { A = E; }
bounds(A) ::= .                 { A = NULL; }
bounds(A) ::= WITHIN expr(E).   { A = E; }

// Types

%type types {AstList}
types(A) ::= type(T).                { A = syntax_one(p, T); }
types(A) ::= types(L) COMMA type(T). { A = syntax_add(p, L, T); }
type(A) ::= element(E).                                    { A = syntax_type(p, E, NO_ITEMS, NULL); }
type(A) ::= element(E) LBRACKET RBRACKET(Z).               { A = syntax_type(p, E, NO_ITEMS, Z); }
type(A) ::= element(E) LBRACKET dims(L) comma RBRACKET(Z). { A = syntax_type(p, E, L, Z); }
element(A) ::= name(A).
element(A) ::= name(F) LPAREN arguments(L) RPAREN(Z). { A = syntax_call(p, F, L, Z); }
element(A) ::= LPAREN(K) expr(E) RPAREN(Z).           { A = syntax_group(K, E, Z); }
%type dims {AstList}
dims(A) ::= dim(D).               { A = syntax_one(p, D); }
dims(A) ::= dims(L) COMMA dim(D). { A = syntax_add(p, L, D); }
dim(A) ::= item(A).
dim(A) ::= QUESTION(K). { A = syntax_literal(p, K); }

// Patterns

pattern(A) ::= literal(A).
pattern(A) ::= reference(A).
pattern(A) ::= reference(F) LPAREN pattern_arguments(L) RPAREN(Z). { A = syntax_call(p, F, L, Z); }
pattern(A) ::= LPAREN(K) pattern(P) RPAREN(Z).                { A = syntax_group(K, P, Z); }
pattern(A) ::= list_pattern(A).
pattern(A) ::= ANY(K) name(N). { A = syntax_prefix(p, AST_ANY, K, N); }
pattern(A) ::= ANY(K) name(N) LPAREN pattern_arguments(L) RPAREN(Z).
    { A = syntax_call(p, syntax_prefix(p, AST_ANY, K, N), L, Z); }
pattern(A) ::= pattern(P) COLON type_pattern(T).    { A = syntax_typed(p, P, T); }
pattern(A) ::= pattern(L) BAR pattern(R).           { A = syntax_either(p, L, R); }
pattern(A) ::= pattern(L) PLUS|MINUS(K) pattern(R). { A = syntax_arithmetic(p, L, K, R); }
pattern(A) ::= pattern(L) STAR|SLASH(K) pattern(R). { A = syntax_arithmetic(p, L, K, R); }
pattern(A) ::= pattern(L) AT pattern(R).            { A = syntax_node(p, AST_AS, L, R, NULL); }
pattern(A) ::= MINUS(K) pattern(P). [AT]            { A = syntax_prefix(p, AST_NEGATE, K, P); }
pattern(A) ::= NOT(K) pattern(P). [COLON]           { A = syntax_prefix(p, AST_NOT, K, P); }
pattern(A) ::= SHARED(K) pattern(P). [COLON]        { A = syntax_prefix(p, AST_SHARED, K, P); }
pattern(A) ::= CONST(K) pattern(P). [COLON]         { A = syntax_prefix(p, AST_CONST, K, P); }
pattern(A) ::= TILDE(K) pattern(P). [AT]            { A = syntax_prefix(p, AST_NEAR, K, P); }

list_pattern(A) ::= LBRACKET(K) RBRACKET(Z).                        { A = syntax_list(p, K, NO_ITEMS, Z); }
list_pattern(A) ::= LBRACKET(K) pattern_items(L) comma RBRACKET(Z). { A = syntax_list(p, K, L, Z); }

%type type_pattern {TypePattern}
type_pattern(A) ::= element_pattern(E).                 { A = (TypePattern){E, NULL}; }
type_pattern(A) ::= element_pattern(E) list_pattern(S). { A = (TypePattern){E, S}; }
type_pattern(A) ::= list_pattern(S).                    { A = (TypePattern){NULL, S}; }
element_pattern(A) ::= name(A).
element_pattern(A) ::= LPAREN(K) pattern(P) RPAREN(Z). { A = syntax_group(K, P, Z); }

%type patterns {AstList}
patterns(A) ::= pattern(P).                   { A = syntax_one(p, P); }
patterns(A) ::= patterns(L) COMMA pattern(P). { A = syntax_add(p, L, P); }

optional(A) ::= pattern(A).
optional(A) ::= pattern(P) QUESTION(Z). { A = syntax_optional(p, P, Z); }
optional(A) ::= pattern(P) QUESTION COLON type_pattern(T).
    { A = syntax_node(p, AST_OPTIONAL, syntax_typed(p, P, T), NULL, NULL); }
pattern_item(A) ::= optional(A).
pattern_item(A) ::= STAR(K) pattern(P). { A = syntax_prefix(p, AST_SPLAT, K, P); }
%type pattern_items {AstList}
pattern_items(A) ::= pattern_item(P).                        { A = syntax_one(p, P); }
pattern_items(A) ::= pattern_items(L) COMMA pattern_item(P). { A = syntax_add(p, L, P); }

pattern_argument(A) ::= pattern_item(A).
pattern_argument(A) ::= NAME(N) ASSIGN optional(P). { A = syntax_attr(p, N, P); }
pattern_argument(A) ::= STARS(K) name(N).           { A = syntax_prefix(p, AST_REST, K, N); }
%type pattern_arguments {AstList}
pattern_arguments(A) ::= . { A = NO_ITEMS; }
pattern_arguments(A) ::= pattern_argument_list(A) comma.
%type pattern_argument_list {AstList}
pattern_argument_list(A) ::= pattern_argument(P). { A = syntax_one(p, P); }
pattern_argument_list(A) ::= pattern_argument_list(L) COMMA pattern_argument(P).
    { A = syntax_add(p, L, P); }

// Expressions

expr(A) ::= literal(A).
expr(A) ::= reference(A).
expr(A) ::= callee(F) LPAREN arguments(L) RPAREN(Z). { A = syntax_call(p, F, L, Z); }
expr(A) ::= LPAREN(K) expr(E) RPAREN(Z).             { A = syntax_group(K, E, Z); }
expr(A) ::= LBRACKET(K) RBRACKET(Z).                 { A = syntax_list(p, K, NO_ITEMS, Z); }
expr(A) ::= LBRACKET(K) items(L) comma RBRACKET(Z).  { A = syntax_list(p, K, L, Z); }
expr(A) ::= LBRACKET(K) expr(E) FOR loop_names(N) IN expr(L) filter(C) RBRACKET(Z).
    { A = syntax_group(K, syntax_comprehension(p, E, N, L, C), Z); }
expr(A) ::= expr(L) LBRACKET expr(I) RBRACKET(Z).
    { A = syntax_until(syntax_node(p, AST_INDEX, L, I, NULL), Z); }
expr(A) ::= expr(L) LBRACKET bound(I) COLON bound(J) RBRACKET(Z).
    { A = syntax_until(syntax_node(p, AST_SLICE, L, I, J), Z); }
expr(A) ::= MINUS(K) expr(E). [AT]                        { A = syntax_prefix(p, AST_NEGATE, K, E); }
expr(A) ::= expr(L) STAR|SLASH|SLASHES|PERCENT(K) expr(R). { A = syntax_arithmetic(p, L, K, R); }
expr(A) ::= expr(L) PLUS|MINUS(K) expr(R).                { A = syntax_arithmetic(p, L, K, R); }
expr(A) ::= expr(L) OTHERWISE expr(R).                    { A = syntax_node(p, AST_COALESCE, L, R, NULL); }
expr(A) ::= expr(L) EQUAL|NOT_EQUAL|LESS|LESS_EQUAL|GREATER|GREATER_EQUAL|IN(K) expr(R).
    { A = syntax_compare(p, L, K, R); }
expr(A) ::= expr(L) NOT(K) IN expr(R). [IN] { A = syntax_compare(p, L, K, R); }
expr(A) ::= NOT(K) expr(E).                 { A = syntax_prefix(p, AST_NOT, K, E); }
expr(A) ::= expr(L) AND expr(R).            { A = syntax_node(p, AST_AND, L, R, NULL); }
expr(A) ::= expr(L) OR expr(R).             { A = syntax_node(p, AST_OR, L, R, NULL); }
expr(A) ::= IF(K) expr(C) THEN expr(T) ELSE expr(E).
    { A = syntax_from(K, syntax_node(p, AST_IF, C, T, E)); }

callee(A) ::= reference(A).
callee(A) ::= ALL(K). { A = syntax_name(p, K); }
bound(A) ::= . { A = NULL; }
bound(A) ::= expr(A).
filter(A) ::= .           { A = NULL; }
filter(A) ::= IF expr(C). { A = C; }
carry(A) ::= .              { A = NULL; }
carry(A) ::= CARRY expr(E). { A = E; }

%type exprs {AstList}
exprs(A) ::= expr(E).                { A = syntax_one(p, E); }
exprs(A) ::= exprs(L) COMMA expr(E). { A = syntax_add(p, L, E); }

item(A) ::= expr(A).
item(A) ::= STAR(K) expr(E). { A = syntax_prefix(p, AST_SPLAT, K, E); }
%type items {AstList}
items(A) ::= item(E).                { A = syntax_one(p, E); }
items(A) ::= items(L) COMMA item(E). { A = syntax_add(p, L, E); }

argument(A) ::= item(A).
argument(A) ::= NAME(N) ASSIGN expr(E). { A = syntax_attr(p, N, E); }
argument(A) ::= STARS(K) expr(E).       { A = syntax_prefix(p, AST_REST, K, E); }
%type arguments {AstList}
arguments(A) ::= . { A = NO_ITEMS; }
arguments(A) ::= argument_list(A) comma.
%type argument_list {AstList}
argument_list(A) ::= argument(E).                        { A = syntax_one(p, E); }
argument_list(A) ::= argument_list(L) COMMA argument(E). { A = syntax_add(p, L, E); }

// Names and literals

name(A) ::= NAME(N). { A = syntax_name(p, N); }
reference(A) ::= name(A).
reference(A) ::= NAME(D) SCOPE NAME|STRING(N). { A = syntax_qualified(p, D, N); }
%type names {AstList}
names(A) ::= name(N).                { A = syntax_one(p, N); }
names(A) ::= names(L) COMMA name(N). { A = syntax_add(p, L, N); }
%type loop_names {AstList}
loop_names(A) ::= names(A).
loop_names(A) ::= LPAREN names(L) RPAREN. { A = L; }

target(A) ::= name(A).
target(A) ::= name(N) QUESTION(Z). { A = syntax_optional(p, N, Z); }
target(A) ::= STAR(K) name(N).     { A = syntax_prefix(p, AST_SPLAT, K, N); }
%type targets {AstList}
targets(A) ::= target(T).                  { A = syntax_one(p, T); }
targets(A) ::= targets(L) COMMA target(T). { A = syntax_add(p, L, T); }

literal(A) ::= number(A).
literal(A) ::= string(A).
literal(A) ::= TRUE|FALSE|NONE(K). { A = syntax_literal(p, K); }
number(A) ::= INTEGER|REAL(K).     { A = syntax_literal(p, K); }
string(A) ::= STRING(K).           { A = syntax_literal(p, K); }
integer(A) ::= INTEGER(N).          { A = syntax_literal(p, N); }
integer(A) ::= MINUS(K) INTEGER(N). { A = syntax_prefix(p, AST_NEGATE, K, syntax_literal(p, N)); }

comma ::= .
comma ::= COMMA.

/* Splits source text into tokens. A habit from another language is reported here and then read
 * as what it meant, so that the rest of its declaration is still checked. */
#include "syntax/token.h"

#include <string.h>

/* For what yields no token. */
enum { SKIP = -1, COMMENT = -2 };

typedef struct Lexer {
    const Source *source;
    Diagnostics *diagnostics;
    const unsigned char *text;
    const unsigned char *start;
    const unsigned char *cursor;
    bool starts_line;
} Lexer;

static Span current_span(const Lexer *lexer) {
    return (Span){lexer->source, (uint32_t)(lexer->start - lexer->text),
                  (uint32_t)(lexer->cursor - lexer->text)};
}

static int fault(const Lexer *lexer, int kind, const char *message, const char *help) {
    report_error(lexer->diagnostics, current_span(lexer), help, "%s", message);
    return kind;
}

static int misspelt(const Lexer *lexer, int kind, const char *spelling) {
    Span span = current_span(lexer);
    report_error(lexer->diagnostics, span,
                 arena_printf(lexer->diagnostics->arena, "write '%s'", spelling),
                 "'%.*s' is not an operator of this language", SPAN_ARGS(span));
    return kind;
}

static int stray(const Lexer *lexer) {
    Span span = current_span(lexer);
    report_error(lexer->diagnostics, span, NULL, "unexpected character '%.*s'", SPAN_ARGS(span));
    return TOKEN_INVALID;
}

/* The text ends in a zero byte and holds no other, so no rule needs a bounds check. */
static int scan(Lexer *lexer) {
    const unsigned char *marker = NULL;
    /*!re2c
    re2c:define:YYCTYPE = "unsigned char";
    re2c:define:YYCURSOR = "lexer->cursor";
    re2c:define:YYMARKER = marker;
    re2c:yyfill:enable = 0;

    letter   = [A-Za-z_];
    digit    = [0-9];
    inline   = [^\x00\r\n];
    exponent = [eE] [+-]? digit+;
    real     = (digit+ "." digit* | "." digit+) exponent? | digit+ exponent;
    quoted   = (inline \ ["\\] | "\\" inline)*;
    curly    = "\xe2\x80" [\x98\x99\x9c\x9d];
    accented = [\xc3-\xdf] [\x80-\xbf] | [\xe3-\xe9] [\x80-\xbf]{2};

    "\x00"             { lexer->cursor--; return TOKEN_END; }
    [ \t\f]+           { return SKIP; }
    [\r\n] [ \t\r\n]*  { lexer->starts_line = true; return SKIP; }
    "#" inline*        { return COMMENT; }

    "and"       { return TOKEN_AND; }
    "or"        { return TOKEN_OR; }
    "not"       { return TOKEN_NOT; }
    "in"        { return TOKEN_IN; }
    "if"        { return TOKEN_IF; }
    "then"      { return TOKEN_THEN; }
    "else"      { return TOKEN_ELSE; }
    "for"       { return TOKEN_FOR; }
    "let"       { return TOKEN_LET; }
    "match"     { return TOKEN_MATCH; }
    "where"     { return TOKEN_WHERE; }
    "replace"   { return TOKEN_REPLACE; }
    "const"     { return TOKEN_CONST; }
    "shared"    { return TOKEN_SHARED; }
    "each"      { return TOKEN_EACH; }
    "all"       { return TOKEN_ALL; }
    "unchanged" { return TOKEN_UNCHANGED; }
    "none"      { return TOKEN_NONE; }
    "true"      { return TOKEN_TRUE; }
    "false"     { return TOKEN_FALSE; }

    "use"       { return TOKEN_USE; }
    "include"   { return TOKEN_INCLUDE; }
    "domain"    { return TOKEN_DOMAIN; }
    "define"    { return TOKEN_DEFINE; }
    "param"     { return TOKEN_PARAM; }
    "fn"        { return TOKEN_FN; }
    "pattern"   { return TOKEN_PATTERN; }
    "op"        { return TOKEN_OP; }
    "builtin"   { return TOKEN_BUILTIN; }
    "rule"      { return TOKEN_RULE; }
    "target"    { return TOKEN_TARGET; }
    "test"      { return TOKEN_TEST; }
    "accept"    { return TOKEN_ACCEPT; }
    "reject"    { return TOKEN_REJECT; }
    "tensors"   { return TOKEN_TENSORS; }
    "because"   { return TOKEN_BECAUSE; }
    "with"      { return TOKEN_WITH; }
    "opset"     { return TOKEN_OPSET; }
    "input"     { return TOKEN_INPUT; }
    "output"    { return TOKEN_OUTPUT; }
    "model"     { return TOKEN_MODEL; }
    "set"       { return TOKEN_SET; }
    "tolerance" { return TOKEN_TOLERANCE; }
    "expect"    { return TOKEN_EXPECT; }
    "requires"  { return TOKEN_REQUIRES; }
    "means"     { return TOKEN_MEANS; }
    "returns"   { return TOKEN_RETURNS; }
    "version"   { return TOKEN_VERSION; }
    "priority"  { return TOKEN_PRIORITY; }
    "once"      { return TOKEN_ONCE; }
    "exact"     { return TOKEN_EXACT; }
    "rounds"    { return TOKEN_ROUNDS; }
    "finite"    { return TOKEN_FINITE; }
    "lossy"     { return TOKEN_LOSSY; }
    "carry"     { return TOKEN_CARRY; }
    "nonempty"  { return TOKEN_NONEMPTY; }
    "named"     { return TOKEN_NAMED; }
    "within"    { return TOKEN_WITHIN; }
    "private"   { return TOKEN_PRIVATE; }
    "except"    { return TOKEN_EXCEPT; }

    letter (letter | digit)* { return TOKEN_NAME; }
    digit+                   { return TOKEN_INTEGER; }
    real                     { return TOKEN_REAL; }
    ["] quoted ["]           { return TOKEN_STRING; }

    "("  { return TOKEN_LPAREN; }
    ")"  { return TOKEN_RPAREN; }
    "["  { return TOKEN_LBRACKET; }
    "]"  { return TOKEN_RBRACKET; }
    ","  { return TOKEN_COMMA; }
    "."  { return TOKEN_DOT; }
    ":"  { return TOKEN_COLON; }
    "::" { return TOKEN_SCOPE; }
    "="  { return TOKEN_ASSIGN; }
    "->" { return TOKEN_ARROW; }
    "?"  { return TOKEN_QUESTION; }
    "??" { return TOKEN_OTHERWISE; }
    "@"  { return TOKEN_AT; }
    "|"  { return TOKEN_BAR; }
    "~"  { return TOKEN_TILDE; }
    "+"  { return TOKEN_PLUS; }
    "-"  { return TOKEN_MINUS; }
    "*"  { return TOKEN_STAR; }
    "**" { return TOKEN_STARS; }
    "/"  { return TOKEN_SLASH; }
    "//" { return TOKEN_SLASHES; }
    "%"  { return TOKEN_PERCENT; }
    "==" { return TOKEN_EQUAL; }
    "!=" { return TOKEN_NOT_EQUAL; }
    "<"  { return TOKEN_LESS; }
    "<=" { return TOKEN_LESS_EQUAL; }
    ">"  { return TOKEN_GREATER; }
    ">=" { return TOKEN_GREATER_EQUAL; }

    "&&" | "&"                           { return misspelt(lexer, TOKEN_AND, "and"); }
    "||"                                 { return misspelt(lexer, TOKEN_OR, "or"); }
    "!"                                  { return misspelt(lexer, TOKEN_NOT, "not"); }
    "==="                                { return misspelt(lexer, TOKEN_EQUAL, "=="); }
    ":="                                 { return misspelt(lexer, TOKEN_ASSIGN, "="); }
    "!==" | "<>" | "~=" | "\xe2\x89\xa0" { return misspelt(lexer, TOKEN_NOT_EQUAL, "!="); }
    "=<" | "\xe2\x89\xa4"                { return misspelt(lexer, TOKEN_LESS_EQUAL, "<="); }
    "\xe2\x89\xa5"                       { return misspelt(lexer, TOKEN_GREATER_EQUAL, ">="); }
    "\xe2\x88\x92" | "\xe2\x80" [\x93\x94] { return misspelt(lexer, TOKEN_MINUS, "-"); }
    "\xc3\x97"                           { return misspelt(lexer, TOKEN_STAR, "*"); }
    "..." | "\xe2\x80\xa6" {
        return fault(lexer, TOKEN_INVALID, "'...' is not part of this language",
                     "'*_' stands for any inputs, and '**_' for any attributes");
    }
    "=>" {
        return fault(lexer, TOKEN_INVALID, "'=>' is not an operator of this language",
                     "a rule is 'match PATTERN replace RESULT'; 'at least' is '>='");
    }
    "^" {
        return fault(lexer, TOKEN_INVALID, "'^' is not an operator of this language",
                     "a power of a tensor is Pow(x, y)");
    }
    ";"+ {
        return fault(lexer, SKIP, "unexpected ';'", "remove it: a keyword starts each clause");
    }
    [{}] {
        return fault(lexer, SKIP, "braces are not part of this language",
                     "a keyword starts each clause, and a list is written [1, 2]");
    }
    "\\" [ \t]* / [\r\n] {
        return fault(lexer, SKIP, "unexpected '\\'", "remove it: a clause may span lines");
    }
    "/*" ([^*\x00] | "*"+ [^*/\x00])* "*"+ "/" | "/*" {
        const unsigned char *end = lexer->cursor;
        lexer->cursor = lexer->start + 2;
        fault(lexer, SKIP, "'/*' does not start a comment", "comments start with '#'");
        lexer->cursor = end;
        return SKIP;
    }
    ['] (inline \ ['])* ['] | "`" (inline \ [`])* "`" {
        return fault(lexer, TOKEN_STRING, "a string needs double quotes", "write it as \"text\"");
    }
    curly (inline \ ["\xe2])* (curly | ["]) | ["] (inline \ ["\xe2])* curly / [\x00\r\n] {
        return fault(lexer, TOKEN_STRING, "curly quotes can't enclose a string",
                     "use straight quotes: \"text\"");
    }
    ["] quoted {
        return fault(lexer, TOKEN_INVALID, "this string is not closed",
                     "end it with '\"' on the same line");
    }
    (digit+ | real) letter (letter | digit)* {
        return fault(lexer, TOKEN_INVALID, "this is not a number",
                     "numbers are decimal, with no suffix or separator: 1000, 0.5, 1e-5");
    }
    (letter (letter | digit)*)? accented (letter | digit | accented)* {
        return fault(lexer, TOKEN_INVALID, "a name may hold only ASCII letters, digits and '_'", NULL);
    }
    ("\xc2\xa0" | "\xe2\x80" [\x80-\x8b\xaf] | "\xef\xbb\xbf")+ {
        return fault(lexer, SKIP, "this is not an ordinary space", "replace it with one");
    }
    [\xc2-\xf4] [\x80-\xbf]{1,3} { return stray(lexer); }
    *                            { return stray(lexer); }
    */
}

/* Moves to the next line that is not indented. */
static void skip_indented(Lexer *lexer) {
    const char *at = (const char *)lexer->cursor;
    do {
        at += strcspn(at, "\n");
    } while (*at && *++at && *at <= ' ');
    lexer->cursor = (const unsigned char *)at;
}

void lex(const Source *source, bool skip_tests, Diagnostics *diagnostics, TokenList *tokens,
         CommentList *comments) {
    const unsigned char *text = (const unsigned char *)source->text.data;
    Lexer lexer = {source, diagnostics, text, text, text, true};
    size_t comments_kept = 0; /* Those before the latest token. */
    for (int kind = SKIP; kind != TOKEN_END;) {
        lexer.start = lexer.cursor;
        kind = scan(&lexer);
        Span span = current_span(&lexer);
        if (kind == COMMENT)
            ARENA_PUSH(diagnostics->arena, comments, (Comment){span, lexer.starts_line});
        if (kind == SKIP || kind == COMMENT)
            continue;
        if (skip_tests && kind == TOKEN_TEST && (lexer.start == text || lexer.start[-1] == '\n')) {
            comments->count = comments_kept;
            skip_indented(&lexer);
            continue;
        }
        VECTOR_PUSH(diagnostics->arena->context, tokens,
                    (Token){(uint16_t)kind, lexer.starts_line, span.start, span.end});
        comments_kept = comments->count;
        lexer.starts_line = false;
    }
}

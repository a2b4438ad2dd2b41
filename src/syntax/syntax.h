/* src/syntax: from source text to a syntax tree (ast.h).
 *
 * grammar/lexer.re and grammar/parser.y are the lexer and the grammar. The parser's actions are in
 * expressions.c and declarations.c. After a syntax error, recover.c explains it and goes on at the
 * next clause, so a file always gives a tree. format/ is the formatter. */
#ifndef RWC_SYNTAX_SYNTAX_H
#define RWC_SYNTAX_SYNTAX_H

#include "syntax/ast.h"

typedef enum ParseMode {
    PARSE_FILE,
    PARSE_FILE_WITHOUT_TESTS, /* See `lex`. */
    PARSE_QUERY,              /* One rule, from the pattern of its first `match` on. */
} ParseMode;

/* The text must be terminated. The tree lies in the arena of the diagnostics. */
const AstFile *parse_file(const Source *source, ParseMode mode, Diagnostics *diagnostics);
/* One expression. NULL after an error. */
const Ast *parse_value(const Source *source, Diagnostics *diagnostics);

#endif

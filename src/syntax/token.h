/* Tokens, and the lexer of grammar/lexer.re. */
#ifndef RWC_SYNTAX_TOKEN_H
#define RWC_SYNTAX_TOKEN_H

#include "grammar/parser.h" /* TOKEN_NAME and the other kinds */
#include "syntax/ast.h"

#define TOKEN_END 0

typedef struct Token {
    uint16_t kind;
    bool starts_line;
    uint32_t start;
    uint32_t end;
} Token;

typedef VECTOR(Token) TokenList;

static inline bool token_is_word(const Token *token) {
    return token->kind >= TOKEN_NAME && token->kind <= TOKEN_FALSE;
}
static inline bool token_is_reserved(const Token *token) {
    return token->kind >= TOKEN_MATCH && token->kind <= TOKEN_FALSE;
}
static inline bool token_is_name(const Token *token) {
    return token_is_word(token) && !token_is_reserved(token);
}
/* Keywords of declarations, and then those of clauses that are not reserved. */
static inline bool token_may_declare(const Token *token) {
    return token->kind >= TOKEN_USE && token->kind <= TOKEN_TEST;
}
static inline bool token_may_start_piece(const Token *token) {
    return token->kind >= TOKEN_USE && token->kind <= TOKEN_RETURNS;
}

/* Appends to a list on the heap, ending with TOKEN_END. A TOKEN_INVALID has been reported. The
 * text is terminated and holds no other zero. `skip_tests` goes by indentation, so it suits only
 * the shipped packs. */
void lex(const Source *source, bool skip_tests, Diagnostics *diagnostics, TokenList *tokens,
         CommentList *comments);
/* parse_file, which also leaves the tokens that the grammar read in a list on the heap. One
 * TOKEN_END comes before them, and three after. It stays empty if the source is not text. */
const AstFile *parse_with_tokens(const Source *source, Diagnostics *diagnostics, TokenList *tokens);

#endif

/* What the rules under test mention, and so might treat specially. */
#ifndef RWC_TOOLS_VERIFY_VOCABULARY_H
#define RWC_TOOLS_VERIFY_VOCABULARY_H

#include "tools/verify/test_case.h"

typedef struct Vocabulary {
    VECTOR(const Signature *) operators;
    VECTOR(double) numbers;
    VECTOR(Bytes) strings;
    Map visited;
} Vocabulary;

/* Adds what a rule mentions, with the patterns, functions and constants that it uses. */
void vocabulary_learn(Arena *arena, Vocabulary *vocabulary, const Decl *rule);

/* The number, or one on either side of it, near or far, as a tensor of this type could hold. */
double number_near(Random *random, DType dtype, double number);
/* Sets an element at or next to a limit of its own type, or of a narrower one. */
void element_set_to_limit(Random *random, Tensor *tensor, size_t index);

#endif

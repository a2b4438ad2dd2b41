/* Facts about operators that ONNX's schemas don't state. Each row of ops/table.c lists its own. */
#ifndef RWC_OPS_SCHEMA_TRAITS_H
#define RWC_OPS_SCHEMA_TRAITS_H

#include "graph/graph.h"

typedef enum OpTrait {
    /* What it does. */
    TRAIT_COMMUTATIVE = 1 << 0,  /* When it has two inputs. */
    TRAIT_BROADCASTS = 1 << 1,   /* Element by element, over all of its inputs. */
    TRAIT_RESHAPES = 1 << 2,     /* Gives the first input's elements, in their order. */
    TRAIT_REARRANGES = 1 << 3,   /* Gives only elements of the first input, in new places. */
    TRAIT_SLIDES = 1 << 4,       /* Slides a window; see window.h. */
    TRAIT_NORMALIZES = 1 << 5,   /* Divides by the root of its input's variance plus `epsilon`. */
    TRAIT_RANKS = 1 << 6,        /* Picks by order along axes, where a NaN has no defined place. */
    TRAIT_RANDOM = 1 << 7,       /* May give other results for the same inputs. */
    TRAIT_CONTROL_FLOW = 1 << 8, /* Its inference rule also infers its subgraphs. */
    /* Unused outputs at its end may go. Elsewhere their number is part of the meaning, as with
     * Split or BatchNormalization, or runtimes insist on outputs that ONNX calls optional. */
    TRAIT_SPARE_OUTPUTS = 1 << 9,
    /* Its nodes tell a runtime that a value is quantized, so none is folded or merged. */
    TRAIT_MARKS_QUANTIZED = 1 << 10,
    /* Ordinary operands give an ordinary result; see bounds/interval.h. A formula for the
     * operator in bounds/bounds.c comes first. */
    TRAIT_FINITE = 1 << 11,

    /* How it rounds. */
    TRAIT_EXACT = 1 << 12,      /* Each float that it gives was given to it, or follows exactly. */
    TRAIT_ARITHMETIC = 1 << 13, /* Its error shrinks with its operands. */
    TRAIT_IRRATIONAL = 1 << 14, /* Its results are irrational for nearly all inputs. */
    TRAIT_FRACTIONAL = 1 << 15, /* Runtimes round it differently even on whole numbers. */
    TRAIT_SUMS = 1 << 16,    /* The order of its terms or factors matters, unless they are whole. */
    TRAIT_CANCELS = 1 << 17, /* Its terms may add up to 0 in one rounding and not in another. */

    /* What it makes of a change in the last bit of an input. */
    TRAIT_DISCRETIZES = 1 << 18, /* It makes whole numbers, so the result may change by 1. */
    TRAIT_QUANTIZES = 1 << 19,   /* The result may change by one quantization step. */
    /* It has a pole or an end of its domain, takes an angle that may be large, or compares and
     * gives floats. One that gives no floats counts as comparing without this. */
    TRAIT_MAGNIFIES = 1 << 20,
    TRAIT_IGNORES_ROUNDING = 1 << 21, /* It gives no floats, and yet ignores a last bit. */
} OpTrait;

/* Whether it has any of these traits. False for an operator that is not standard. */
bool op_has(OpId op, uint32_t traits);
/* Whether each element of its result follows from the elements at that place in its operands. */
bool op_is_elementwise(OpId op);

#endif

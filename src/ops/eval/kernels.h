/* The kernels that rows of ops/table.c name, by the file that holds them. */
#ifndef RWC_OPS_EVAL_KERNELS_H
#define RWC_OPS_EVAL_KERNELS_H

#include "ops/eval/call.h"

/* Fills in the results of its call. */
typedef void Kernel(EvalCall *call);

/* binary.c */
Kernel eval_binary, eval_variadic, eval_compare, eval_where, eval_clip;
/* cast.c */
Kernel eval_cast, eval_bit_cast;
/* conv.c */
Kernel eval_conv;
/* einsum.c */
Kernel eval_einsum;
/* generate.c */
Kernel eval_constant, eval_constant_of_shape, eval_eye_like, eval_range, eval_one_hot, eval_window;
/* indexing.c */
Kernel eval_gather, eval_compress, eval_gather_runs, eval_scatter, eval_non_zero,
    eval_reverse_sequence;
/* layout.c */
Kernel eval_transpose, eval_move_blocks, eval_expand, eval_tile, eval_slice, eval_split,
    eval_concat;
/* normalize.c */
Kernel eval_batch_normalization, eval_group_normalization, eval_layer_normalization,
    eval_lp_normalization, eval_lrn;
/* pad.c */
Kernel eval_pad, eval_center_crop_pad, eval_trilu;
/* pool.c */
Kernel eval_pool;
/* product.c */
Kernel eval_mat_mul, eval_gemm;
/* quantize.c */
Kernel eval_quantize_linear, eval_dequantize_linear, eval_dynamic_quantize_linear,
    eval_mat_mul_integer, eval_conv_integer, eval_q_linear_mat_mul, eval_q_linear_conv;
/* reduce.c */
Kernel eval_reduce, eval_global_pool, eval_cumulative;
/* reshape.c */
Kernel eval_identity, eval_dropout, eval_reshape, eval_flatten, eval_squeeze, eval_unsqueeze,
    eval_shape, eval_size;
/* resize.c */
Kernel eval_resize;
/* select.c */
Kernel eval_arg_extreme, eval_hardmax, eval_top_k;
/* softmax.c */
Kernel eval_softmax, eval_log_cum_sum_exp, eval_loss;
/* unary.c */
Kernel eval_unary, eval_activation, eval_classify;

/* What eval_unary applies to each element, where <math.h> has no such function. */
typedef double MathFunction(double x);
MathFunction math_negate, math_reciprocal, math_sign, math_relu, math_sigmoid, math_softplus,
    math_softsign, math_mish, math_hard_swish;

#endif

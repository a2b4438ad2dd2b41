/* The kernels, by the file that holds them. Each fills in the results of its call. */
#ifndef RWC_OPS_EVAL_KERNELS_H
#define RWC_OPS_EVAL_KERNELS_H

#include "ops/eval/call.h"

/* binary.c */
void eval_binary(EvalCall *call);
void eval_variadic(EvalCall *call);
void eval_compare(EvalCall *call);
void eval_where(EvalCall *call);
void eval_clip(EvalCall *call);

/* cast.c */
void eval_cast(EvalCall *call);
void eval_bit_cast(EvalCall *call);

/* conv.c */
void eval_conv(EvalCall *call);

/* einsum.c */
void eval_einsum(EvalCall *call);

/* generate.c */
void eval_constant(EvalCall *call);
void eval_constant_of_shape(EvalCall *call);
void eval_eye_like(EvalCall *call);
void eval_range(EvalCall *call);
void eval_one_hot(EvalCall *call);
void eval_window(EvalCall *call);

/* indexing.c */
void eval_gather(EvalCall *call);
void eval_compress(EvalCall *call);
void eval_gather_runs(EvalCall *call);
void eval_scatter(EvalCall *call);
void eval_non_zero(EvalCall *call);
void eval_reverse_sequence(EvalCall *call);

/* layout.c */
void eval_transpose(EvalCall *call);
void eval_move_blocks(EvalCall *call);
void eval_expand(EvalCall *call);
void eval_tile(EvalCall *call);
void eval_slice(EvalCall *call);
void eval_split(EvalCall *call);
void eval_concat(EvalCall *call);

/* normalize.c */
void eval_batch_normalization(EvalCall *call);
void eval_group_normalization(EvalCall *call);
void eval_layer_normalization(EvalCall *call);
void eval_lp_normalization(EvalCall *call);
void eval_lrn(EvalCall *call);

/* pad.c */
void eval_pad(EvalCall *call);
void eval_center_crop_pad(EvalCall *call);
void eval_trilu(EvalCall *call);

/* pool.c */
void eval_pool(EvalCall *call);

/* product.c */
void eval_mat_mul(EvalCall *call);
void eval_gemm(EvalCall *call);

/* quantize.c */
void eval_quantize_linear(EvalCall *call);
void eval_dequantize_linear(EvalCall *call);
void eval_dynamic_quantize_linear(EvalCall *call);
void eval_mat_mul_integer(EvalCall *call);
void eval_conv_integer(EvalCall *call);
void eval_q_linear_mat_mul(EvalCall *call);
void eval_q_linear_conv(EvalCall *call);

/* reduce.c */
void eval_reduce(EvalCall *call);
void eval_global_pool(EvalCall *call);
void eval_cumulative(EvalCall *call);

/* reshape.c */
void eval_identity(EvalCall *call);
void eval_dropout(EvalCall *call);
void eval_reshape(EvalCall *call);
void eval_flatten(EvalCall *call);
void eval_squeeze(EvalCall *call);
void eval_unsqueeze(EvalCall *call);
void eval_shape(EvalCall *call);
void eval_size(EvalCall *call);

/* resize.c */
void eval_resize(EvalCall *call);

/* select.c */
void eval_arg_extreme(EvalCall *call);
void eval_hardmax(EvalCall *call);
void eval_top_k(EvalCall *call);

/* softmax.c */
void eval_softmax(EvalCall *call);
void eval_log_cum_sum_exp(EvalCall *call);
void eval_loss(EvalCall *call);

/* unary.c */
void eval_unary(EvalCall *call);
void eval_activation(EvalCall *call);
void eval_classify(EvalCall *call);

#endif

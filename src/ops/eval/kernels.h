/* The kernels, by the file that holds them. Each fills in the results of its call. */
#ifndef RWC_OPS_EVAL_KERNELS_H
#define RWC_OPS_EVAL_KERNELS_H

#include "ops/eval/call.h"

/* binary.c */
void eval_binary(Call *call);
void eval_variadic(Call *call);
void eval_compare(Call *call);
void eval_where(Call *call);
void eval_clip(Call *call);

/* cast.c */
void eval_cast(Call *call);
void eval_bit_cast(Call *call);

/* conv.c */
void eval_conv(Call *call);

/* einsum.c */
void eval_einsum(Call *call);

/* generate.c */
void eval_constant(Call *call);
void eval_constant_of_shape(Call *call);
void eval_eye_like(Call *call);
void eval_range(Call *call);
void eval_one_hot(Call *call);
void eval_window(Call *call);

/* indexing.c */
void eval_gather(Call *call);
void eval_compress(Call *call);
void eval_gather_runs(Call *call);
void eval_scatter(Call *call);
void eval_non_zero(Call *call);
void eval_reverse_sequence(Call *call);

/* layout.c */
void eval_transpose(Call *call);
void eval_move_blocks(Call *call);
void eval_expand(Call *call);
void eval_tile(Call *call);
void eval_slice(Call *call);
void eval_split(Call *call);
void eval_concat(Call *call);

/* normalize.c */
void eval_batch_normalization(Call *call);
void eval_group_normalization(Call *call);
void eval_layer_normalization(Call *call);
void eval_lp_normalization(Call *call);
void eval_lrn(Call *call);

/* pad.c */
void eval_pad(Call *call);
void eval_center_crop_pad(Call *call);
void eval_trilu(Call *call);

/* pool.c */
void eval_pool(Call *call);

/* product.c */
void eval_mat_mul(Call *call);
void eval_gemm(Call *call);

/* quantize.c */
void eval_quantize_linear(Call *call);
void eval_dequantize_linear(Call *call);
void eval_dynamic_quantize_linear(Call *call);
void eval_mat_mul_integer(Call *call);
void eval_conv_integer(Call *call);
void eval_q_linear_mat_mul(Call *call);
void eval_q_linear_conv(Call *call);

/* reduce.c */
void eval_reduce(Call *call);
void eval_global_pool(Call *call);
void eval_cumulative(Call *call);

/* reshape.c */
void eval_identity(Call *call);
void eval_dropout(Call *call);
void eval_reshape(Call *call);
void eval_flatten(Call *call);
void eval_squeeze(Call *call);
void eval_unsqueeze(Call *call);
void eval_shape(Call *call);
void eval_size(Call *call);

/* resize.c */
void eval_resize(Call *call);

/* select.c */
void eval_arg_extreme(Call *call);
void eval_hardmax(Call *call);
void eval_top_k(Call *call);

/* softmax.c */
void eval_softmax(Call *call);
void eval_log_cum_sum_exp(Call *call);
void eval_loss(Call *call);

/* unary.c */
void eval_unary(Call *call);
void eval_activation(Call *call);
void eval_classify(Call *call);

#endif

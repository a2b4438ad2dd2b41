/* The inference rules that rows of ops/table.c name, by the file that holds them. */
#ifndef RWC_OPS_INFER_RULES_H
#define RWC_OPS_INFER_RULES_H

#include "ops/infer/step.h"

/* Adds to the types of the step's outputs whatever it can prove. */
typedef void InferRule(InferStep *step);

/* concat.c */
InferRule infer_concat;
/* control.c */
InferRule infer_if, infer_loop, infer_scan, infer_sequence_map;
/* elementwise.c */
InferRule infer_broadcast, infer_where, infer_transform, infer_clip, infer_cast, infer_bit_cast,
    infer_identity, infer_dropout, infer_quantize, infer_dequantize, infer_dynamic_quantize;
/* generator.c */
InferRule infer_constant_node, infer_constant_of_shape, infer_shape, infer_size, infer_range,
    infer_like, infer_random, infer_dequantize_packed, infer_multinomial;
/* indexing.c */
InferRule infer_slice, infer_gather, infer_gather_elements, infer_gather_nd, infer_one_hot,
    infer_top_k, infer_compress, infer_unique, infer_non_zero, infer_non_max_suppression;
/* layout.c */
InferRule infer_flatten, infer_squeeze, infer_unsqueeze, infer_transpose, infer_expand, infer_tile,
    infer_split, infer_pad, infer_center_crop_pad, infer_blocks, infer_pack, infer_unpack;
/* ml.c */
InferRule infer_array_feature_extractor, infer_category_mapper, infer_label_encoder,
    infer_one_hot_encoder, infer_classifier, infer_regressor;
/* network.c */
InferRule infer_along_axis, infer_batch_normalization, infer_layer_normalization, infer_attention,
    infer_flex_attention, infer_linear_attention, infer_causal_conv, infer_recurrent, infer_loss,
    infer_optimizer;
/* reduction.c */
InferRule infer_reduce, infer_arg_extreme, infer_mat_mul, infer_gemm, infer_grouped_mat_mul,
    infer_det, infer_einsum;
/* reshape.c */
InferRule infer_reshape;
/* sequence.c */
InferRule infer_sequence_empty, infer_sequence_construct, infer_sequence_insert,
    infer_sequence_erase, infer_sequence_at, infer_sequence_length, infer_split_to_sequence,
    infer_concat_from_sequence, infer_optional, infer_optional_get_element,
    infer_optional_has_element;
/* signal.c */
InferRule infer_window, infer_mel_weight_matrix, infer_dft, infer_stft, infer_string_normalizer,
    infer_string_split, infer_tf_idf;
/* spatial.c */
InferRule infer_conv, infer_pool, infer_global_pool, infer_conv_transpose, infer_max_unpool,
    infer_col2im, infer_resize, infer_grid_sample, infer_affine_grid, infer_roi_align,
    infer_max_roi_pool, infer_image_decoder;
/* step.c */
InferRule infer_same_shape;

#endif

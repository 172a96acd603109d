#pragma once
#include "kernels/byte_formats_params.h"
#include "kernels/elementwise/chain_params.h"

/* The shape of packed weights. A sum's depth is `runs` stretches that each lie contiguous in the input.
 *
 * A packed matrix has an int32 for each column to start its sums from; then each group's panels; then,
 * if the weights keep a zero point, a panel whose first column is ones. Each group's columns are padded
 * to whole vectors, and each run to whole dot products, with zeros. */
typedef struct {
    size_t groups, columns; /* Columns in one group. */
    size_t runs, run_depth; /* The depth is before padding. */
    size_t size_bytes;
    bool keeps_zero_point;
} packed_shape;

/* Packs matrices of bytes. An item of work is one matrix. Strides count elements. */
typedef struct {
    operand weights, packed;
    operand zero_points; /* An int32 for each padded column, as if the weights were signed. */
    operand bias;        /* An int32 for each column, or NULL. */
    packed_shape shape;
    size_t channels; /* A run is a whole number of taps, each with this many. */
    size_t matrix_stride, column_stride, channel_stride, tap_stride;
    int32_t flip, input_zero_point;
} pack_i8_params;

typedef enum {
    PRODUCT_PLAIN,    /* Native bytes with no clamp, straight from registers. Every scale is below 1. */
    PRODUCT_BYTES,    /* Any bytes. */
    PRODUCT_RESIDUAL, /* Bytes of the format `product`, to which the residual is added. */
    PRODUCT_FLOATS,
    PRODUCT_SUMS,
} product_result;

/* A convolution. A matrix product is one whose images are a pixel wide, with a row for each pixel.
 *
 * An item of work is one panel of one block of an image's output pixels. */
typedef struct {
    byte_images x;
    bool staged;               /* Reads a padded, native copy of the rows that a block needs. */
    const size_t *run_offsets; /* From a window's first element, in the input or in the copy. */
    const size_t *image_pairs; /* If set, the input image and the packed matrix of each output image. */
    size_t block_pixels;

    operand packed;
    packed_shape shape;
    operand scales, zero_points; /* One for each padded column. */
    bool prefetches;

    product_result result;
    operand y;
    size_t y_stride; /* Between pixels, in elements. */
    byte_format format;

    operand residual;
    size_t residual_stride;
    byte_format product_format, residual_format;
    float product_ratio, residual_ratio;

    operand float_bias;
    chain chain;
    operand ranges; /* If set, a `dynamic_range` for every `range_pixels` pixels. Pack with zero point 1. */
    size_t range_pixels;
} product_i8_params;

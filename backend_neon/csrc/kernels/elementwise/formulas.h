#pragma once
#include "kernel.h"

/* The rows x cols that one link works on. y may be x or z. Strides count floats. */
typedef struct {
    const float *x, *z;
    float *y;
    ptrdiff_t x_stride, z_stride, y_stride;
    bool z_has_cols; /* Otherwise one number serves each whole row. */
    size_t rows, cols;
    float alpha, beta;
} formula_block;

typedef void (*formula)(const formula_block *block);

#pragma once
#include "runtime/api_params.h"

/* A microkernel: the innermost loop of a GEMM, which keeps one tile of the result in registers. */
typedef struct {
    const char *format; /* Of the numbers that it multiplies. */
    const char *name;   /* Its function is lw_tile_FORMAT_NAME, with each hyphen as an underscore. */
    const char *vec;    /* Which header of vec/ it is written on. */
    const char *needs;  /* CPU features. */
    /* The tile, which its source knows as GEMM_MR rows of GEMM_NV vectors. Packed weights hold `depth`, or
     * GEMM_KR, weights of one column side by side. */
    size_t rows, vectors, depth;
    size_t max_rows; /* If not 0, it is only for GEMMs this short, and reads the next row's packed weights. */
    const char *source;
} microkernel;

extern const microkernel lw_microkernels[];
extern const size_t lw_microkernel_count;

/* Whether the CPU has a feature, and the system lets programs use it. */
bool lw_has_feature(const char *name);

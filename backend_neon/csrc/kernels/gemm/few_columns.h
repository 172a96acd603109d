#pragma once
#include "kernels/gemm/driver.h"

#define multiply_few_columns BASE_ISA(multiply_few_columns)
/* All groups of a block of whole lines, whose results lie side by side. It takes no addend. */
void multiply_few_columns(const gemm_params *p, const context *run, const gemm_job *whole);

/* The driver's own scratch is the start of this. */
EXPORT size_t BASE_ISA(lw_few_columns_scratch_bytes)(const gemm_params *p);

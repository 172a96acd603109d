/* Sums of products: floats, or exact integers where the operands are quantised.
 * Defines: QUANTIZED; and IN_FP16, if the factors and their products have half precision. */

#if QUANTIZED
typedef int sum_t;
typedef int4 sum4_t;
#define as_sums convert_int4
#else
typedef float sum_t;
typedef float4 sum4_t;
#define as_sums convert_float4
#endif

#if QUANTIZED
typedef int factor_t;
typedef int4 factor4_t;
#define factor(T, p, zero_point) (load(T, p) - (zero_point))
#define factor4(T, p, zero_point) (convert_int4(load4(T, p)) - (zero_point))
#elif IN_FP16
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
typedef half factor_t;
typedef half4 factor4_t;
#define as_factors convert_half4
#define factor(T, p, zero_point) convert_half(*(p))
#define factor4(T, p, zero_point) convert_half4(*(global const JOIN(T, 4) *)(p))
#else
typedef float factor_t;
typedef float4 factor4_t;
#define as_factors convert_float4
#define factor(T, p, zero_point) load(T, p)
#define factor4(T, p, zero_point) load4(T, p)
#endif

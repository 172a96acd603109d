/* Sums of products: floats, or exact integers where the operands are quantised. Define: QUANTIZED. */

#if QUANTIZED
typedef int sum_t;
typedef int4 sum4_t;
#define factor(T, p, zero_point) (load(T, p) - (zero_point))
#define factor4(T, p, zero_point) (convert_int4(load4(T, p)) - (zero_point))
#else
typedef float sum_t;
typedef float4 sum4_t;
#define factor(T, p, zero_point) load(T, p)
#define factor4(T, p, zero_point) load4(T, p)
#endif

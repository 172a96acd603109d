/* What every kernel shares. Sizes, strides and offsets count elements. */

#define PASTE(a, b) a##b
#define JOIN(a, b) PASTE(a, b)
#define UNROLLED_FOR(i, count) _Pragma("unroll") for (int i = 0; i < (count); i++)
#define INLINE static inline __attribute__((always_inline))

/* A tensor is a buffer and the index of its first element there: a kernel starts with `x += x_first`. */
#define TENSOR(T, name) global T *name, long name##_first
#define INPUT(T, name) global const T *restrict name, long name##_first

/* Lets a kernel that meets bad data fail the run. */
#define FAULT volatile global int *fault, int fault_code
#define REPORT_FAULT() atomic_max(fault, fault_code)

/* load(T, p) reads one element, and load4(T, p) four aligned ones. fp16 comes as float, so that no kernel
 * needs cl_khr_fp16. vload4 would not do: knowing no alignment, NVIDIA's compiler makes four loads of it. */
#define load(T, p) JOIN(load_, T)(p)
#define load4(T, p) JOIN(load4_, T)(p)
#define DEFINE_LOADS(T)                                 \
    INLINE T load_##T(global const T *p) { return *p; } \
    INLINE T##4 load4_##T(global const T *p) { return *(global const T##4 *)p; }
DEFINE_LOADS(char)
DEFINE_LOADS(uchar)
DEFINE_LOADS(short)
DEFINE_LOADS(ushort)
DEFINE_LOADS(int)
DEFINE_LOADS(uint)
DEFINE_LOADS(long)
DEFINE_LOADS(ulong)
DEFINE_LOADS(float)
INLINE float load_half(global const half *p) { return vload_half(0, p); }
INLINE float4 load4_half(global const half *p) { return vloada_half4(0, p); }

/* Unlike fmax and fmin, these pass NaN on, as NumPy does. They suit integers too. */
#define maximum(a, b) ((a) > (b) || (a) != (a) ? (a) : (b))
#define minimum(a, b) ((a) < (b) || (a) != (a) ? (a) : (b))

INLINE float unit_clip(float x) { return x < 0 ? 0 : x > 1 ? 1 : x; }

/* x Phi(x) = max(x, 0) - |x| (1 - Phi(|x|)), where the normal tail is 2 to the power of a polynomial, as in neon's
 * vec/maths.h. The absolute error is 4e-7, and NaN stays NaN. erfc would cost as much as a short GEMM before it. */
INLINE float gelu(float x) {
    const float size = fmin(fabs(x), 13.0f);
    const float factors[] = {2.38631801e-05f, -0.000689354725f, 0.00782354642f, -0.0530277267f,
                             -0.459041476f,   -1.15112185f,     -1.0f};
    float exponent = factors[0];
    UNROLLED_FOR(i, 6) exponent = mad(exponent, size, factors[i + 1]);
    return (x < 0 ? 0 : x) - (size < 13.0f ? size * exp2(exponent) : 0);
}

/* Rounds for quantising: ties to even, and NaN to zero. */
INLINE float whole_steps(float x) { return isnan(x) ? 0 : rint(x); }

INLINE float round_to_fp16(float x) {
    ushort bits;
    vstore_half(x, 0, (private half *)&bits);
    return vload_half(0, (private const half *)&bits);
}

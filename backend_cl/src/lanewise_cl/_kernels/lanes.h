/* LANES neighbouring floats, along the last axis. Follows epilogue.h. */

#if LANES == 4
typedef float4 lanes_t;
#define load_lanes(T, p) convert_float4(load4(T, p))
#else
typedef float lanes_t;
#define load_lanes(T, p) convert_float(load(T, p))
#endif

/* The pieces of assembly that i8_tall.h puts together. It also gives them their named operands.
 *
 *   v0 to v4     each row's factors; at the end the scales, and then each row's bytes
 *   v5 to v8     weights
 *   v12 to v31   four sums for each row */
#pragma once

/* clang-format off */
#define SPARE  v4,  v5,  v6,  v7
#define SUMS_0 v12, v13, v14, v15
#define SUMS_1 v16, v17, v18, v19
#define SUMS_2 v20, v21, v22, v23
#define SUMS_3 v24, v25, v26, v27
#define SUMS_4 v28, v29, v30, v31

/* Repeats DO(row, a, b, c, d, x), where a to d are the row's sums. */
#define CALL(DO, ...) DO(__VA_ARGS__)
#define EACH_ROW(DO, x) \
    CALL(DO, 0, SUMS_0, x) CALL(DO, 1, SUMS_1, x) CALL(DO, 2, SUMS_2, x) \
    CALL(DO, 3, SUMS_3, x) CALL(DO, 4, SUMS_4, x)

#define LOAD_FOUR(row, a, b, c, d, from) "ld1 {" #a ".4s, " #b ".4s, " #c ".4s, " #d ".4s}, [%[" #from "]]\n"
#define LOAD_FACTORS(row, a, b, c, d, size) "ldr " #size #row ", [%[at], %[row" #row "]]\n"
#define DOT_INTO(sum, weights, row, lane) "sdot " #sum ".4s, " #weights ".16b, v" #row ".4b[" #lane "]\n"
#define ADD_LEFT(row, a, b, c, d, lane) DOT_INTO(a, v5, row, lane) DOT_INTO(b, v6, row, lane)
#define ADD_RIGHT(row, a, b, c, d, lane) DOT_INTO(c, v7, row, lane) DOT_INTO(d, v8, row, lane)

/* The size of the factors is q for four lanes, d for two and s for one. Weights are loaded a pair ahead of
 * their use, because in-order cores would wait for them. */
#define FIRST_LANE(size) \
    "ldr q5, [%[weights]]\n" \
    "ldr q6, [%[weights], 16]\n" \
    EACH_ROW(LOAD_FACTORS, size) \
    "ldp q7, q8, [%[weights], 32]\n" \
    EACH_ROW(ADD_LEFT, 0)
#define NEXT_LANE(last, lane) \
    "ldp q5, q6, [%[weights], 64 * " #lane "]\n" \
    EACH_ROW(ADD_RIGHT, last) \
    "ldp q7, q8, [%[weights], 64 * " #lane " + 32]\n" \
    EACH_ROW(ADD_LEFT, lane)
#define END_LANES(last) \
    "add %[at], %[at], 4 * " #last " + 4\n" \
    "add %[weights], %[weights], 64 * " #last " + 64\n" \
    EACH_ROW(ADD_RIGHT, last)

/* The depth from `at` to `end`, which is one or more whole vectors. */
#define ADD_VECTORS \
    "1:\n" \
    FIRST_LANE(q) NEXT_LANE(0, 1) NEXT_LANE(1, 2) NEXT_LANE(2, 3) END_LANES(3) \
    "cmp %[at], %[end]\n" \
    "b.ne 1b\n"

/* For each tap: its whole vectors, then two lanes and one lane as the bits of its depth say. */
#define ADD_TAPS \
    "2:\n" \
    "ldr %[at], [%[tap]], 8\n" \
    "add %[at], %[at], %[factors]\n" \
    "cbz %[whole_depth], 3f\n" \
    "add %[end], %[at], %[whole_depth]\n" \
    ADD_VECTORS \
    "3: tbz %[depth], 3, 4f\n" \
    FIRST_LANE(d) NEXT_LANE(0, 1) END_LANES(1) \
    "4: tbz %[depth], 2, 5f\n" \
    FIRST_LANE(s) END_LANES(0) \
    "5: cmp %[tap], %[end_of_taps]\n" \
    "b.ne 2b\n"

/* A tile ends in one of three ways. This one stores the sums as they are. */
#define STORE_SUMS(row, a, b, c, d, _) \
    "st1 {" #a ".4s, " #b ".4s, " #c ".4s, " #d ".4s}, [%[out]], %[stride]\n"
#define END_AS_SUMS EACH_ROW(STORE_SUMS, )

/* As `scale_to_bytes` does. `constant` is the zero point. */
#define IN_PLACE(row, a, b, c, d, op) \
    #op " " #a ".4s, " #a ".4s\n" #op " " #b ".4s, " #b ".4s\n" \
    #op " " #c ".4s, " #c ".4s\n" #op " " #d ".4s, " #d ".4s\n"
#define SCALE(row, a, b, c, d, _) \
    "fmul " #a ".4s, " #a ".4s, v0.4s\n" "fmul " #b ".4s, " #b ".4s, v1.4s\n" \
    "fmul " #c ".4s, " #c ".4s, v2.4s\n" "fmul " #d ".4s, " #d ".4s, v3.4s\n"
#define SATURATE_LOW(row, a, b, c, d, _) "sqxtn " #a ".4h, " #a ".4s\n" "sqxtn " #c ".4h, " #c ".4s\n"
#define SATURATE_HIGH(row, a, b, c, d, _) "sqxtn2 " #a ".8h, " #b ".4s\n" "sqxtn2 " #c ".8h, " #d ".4s\n"
#define ADD_ZERO_POINT(row, a, b, c, d, _) \
    "sqadd " #a ".8h, " #a ".8h, %[constant].8h\n" "sqadd " #c ".8h, " #c ".8h, %[constant].8h\n"
#define NARROW_LOW(row, a, b, c, d, _) "sqxtn v" #row ".8b, " #a ".8h\n"
#define NARROW_HIGH(row, a, b, c, d, _) "sqxtn2 v" #row ".16b, " #c ".8h\n"
#define STORE_BYTES \
    "str q0, [%[out]]\n" \
    "str q1, [%[out], %[stride]]\n" \
    "str q2, [%[out], %[stride2]]\n" \
    "str q3, [%[out], %[stride3]]\n" \
    "str q4, [%[out], %[stride4]]\n" \
    "add %[out], %[out], %[stride5]\n"
#define END_AS_BYTES \
    LOAD_FOUR(, v0, v1, v2, v3, scales) \
    EACH_ROW(IN_PLACE, scvtf) EACH_ROW(SCALE, ) EACH_ROW(IN_PLACE, fcvtns) \
    EACH_ROW(SATURATE_LOW, ) EACH_ROW(SATURATE_HIGH, ) EACH_ROW(ADD_ZERO_POINT, ) \
    EACH_ROW(NARROW_LOW, ) EACH_ROW(NARROW_HIGH, ) STORE_BYTES

/* A shorter way to the same bytes, if the zero point is the lowest byte, as after a ReLU. The sums begin with
 * the bits of the float 2^23 added, so each ends as that float plus the sum. `shifts` holds the scales times
 * -2^23, so one FMA gives the scaled sum. A negative sum comes out wrong but still negative, which gives the
 * lowest byte either way. Adding `constant` then rounds, as in `scale_small`.
 *
 * Each row's results take the registers of the row before. */
#define SCALE_INTO(w, x, y, z, a, b, c, d) \
    LOAD_FOUR(, w, x, y, z, shifts) \
    "fmla " #w ".4s, " #a ".4s, v0.4s\n" "fmla " #x ".4s, " #b ".4s, v1.4s\n" \
    "fmla " #y ".4s, " #c ".4s, v2.4s\n" "fmla " #z ".4s, " #d ".4s, v3.4s\n"
#define EACH_RESULT(DO) \
    CALL(DO, 0, SPARE, ) CALL(DO, 1, SUMS_0, ) CALL(DO, 2, SUMS_1, ) \
    CALL(DO, 3, SUMS_2, ) CALL(DO, 4, SUMS_3, )
#define ROUND(row, a, b, c, d, _) \
    "fadd " #a ".4s, " #a ".4s, %[constant].4s\n" "fadd " #b ".4s, " #b ".4s, %[constant].4s\n" \
    "fadd " #c ".4s, " #c ".4s, %[constant].4s\n" "fadd " #d ".4s, " #d ".4s, %[constant].4s\n"
#define TAKE_LOW_HALVES(row, a, b, c, d, _) \
    "uzp1 " #a ".8h, " #a ".8h, " #b ".8h\n" "uzp1 " #c ".8h, " #c ".8h, " #d ".8h\n"
#define END_AS_RECTIFIED_BYTES \
    LOAD_FOUR(, v0, v1, v2, v3, scales) \
    CALL(SCALE_INTO, SPARE, SUMS_0) CALL(SCALE_INTO, SUMS_0, SUMS_1) CALL(SCALE_INTO, SUMS_1, SUMS_2) \
    CALL(SCALE_INTO, SUMS_2, SUMS_3) CALL(SCALE_INTO, SUMS_3, SUMS_4) \
    EACH_RESULT(ROUND) EACH_RESULT(TAKE_LOW_HALVES) \
    EACH_RESULT(NARROW_LOW) EACH_RESULT(NARROW_HIGH) STORE_BYTES
/* clang-format on */

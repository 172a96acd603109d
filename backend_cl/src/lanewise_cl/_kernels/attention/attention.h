/* What the attention kernels share: y = softmax(scale * q @ k.T, masked) @ v, for each head of each batch.
 *
 * They go through the keys a few at a time, with an online softmax: a query keeps its largest score so far, and the
 * total and the weighted sum of values relative to that. When the largest score rises, both are scaled down.
 *
 * Defines: Q, K, V, MASK0 and MASK1, the stored types; MASK0_KIND and MASK1_KIND; DEPTH and WIDTH, the sizes of a
 * head of q and of v; VECTORS, whether aligned 4-vectors can be loaded; IS_CAPPED; ZEROES. */
#include "common.h"
#include "epilogue.h"

enum { ABSENT, ADDS, REPLACES, HIDES };       /* A mask's KIND. One that HIDES is false where it does. */
enum { NO_ROWS, HIDDEN_ROWS, UNDEFINED_ROWS }; /* ZEROES: the queries that give zeros rather than NaN. */
enum { DEPTH_VECTORS = (DEPTH + 3) / 4, WIDTH_VECTORS = (WIDTH + 3) / 4 };

typedef struct {
    int batch, head, row;
} Steps;

typedef struct {
    int batches; /* After so many, the mask repeats. */
    int batch, head, query, key;
} MaskSteps;

typedef struct { /* Matches attention.py. */
    int heads, sharing; /* So many heads of q in a row share one of k and v. */
    int queries, keys;
    int behind, ahead; /* How far a key may lie from its query. */
    float scale, cap;
    Steps q, k, v;
    MaskSteps mask0, mask1;
    struct {
        int batch_rows, head_rows, head_cols;
    } y;
} Attention;

#define MASK_PARAMETERS INPUT(MASK0, mask0), INPUT(MASK1, mask1)
#define MASK_ARGUMENTS mask0, mask0_first, mask1, mask1_first
#define ATTENTION_PARAMETERS INPUT(Q, q), INPUT(K, k), INPUT(V, v), MASK_PARAMETERS, const Attention a, FINISH_PARAMETERS

/* Declares `batch` and `head`, and moves the operands there. */
#define ENTER_HEAD(index)                                                                       \
    const uint batch = (uint)(index) / a.heads, head = (index) - batch * a.heads;               \
    q += q_first + batch * a.q.batch + head * a.q.head;                                         \
    k += k_first + batch * a.k.batch + head / a.sharing * a.k.head;                             \
    v += v_first + batch * a.v.batch + head / a.sharing * a.v.head;                             \
    mask0_first += batch % a.mask0.batches * a.mask0.batch + head * a.mask0.head;               \
    mask1_first += batch % a.mask1.batches * a.mask1.batch + head * a.mask1.head

/* row[col : col + 4], with zeros from `size` on. */
#if VECTORS
#define read4(T, row, col, size) ((col) < (size) ? load4(T, (row) + (col)) : (float4)0)
#else
#define read1(T, row, col, size) ((col) < (size) ? load(T, (row) + (col)) : 0.0f)
#define read4(T, row, col, size)                                      \
    (float4)(read1(T, row, col, size), read1(T, row, (col) + 1, size), \
             read1(T, row, (col) + 2, size), read1(T, row, (col) + 3, size))
#endif

INLINE float masked(int kind, float score, float number) {
    if (kind == HIDES) return score + (number != 0 ? 0 : -INFINITY);
    return kind == ADDS ? score + number : number != 0 ? number : score;
}

/* The score for a product of a query and a key. Keys past the last get minus infinity. */
INLINE float score_of(float product, const Attention a, int query, int key, MASK_PARAMETERS) {
    float score = product * a.scale;
    if (IS_CAPPED) score = a.cap * tanh(score / a.cap);
    const int row = min(query, a.queries - 1), col = min(key, a.keys - 1);
    if (MASK0_KIND != ABSENT)
        score = masked(MASK0_KIND, score, load(MASK0, mask0 + mask0_first + (row * a.mask0.query + col * a.mask0.key)));
    if (MASK1_KIND != ABSENT)
        score = masked(MASK1_KIND, score, load(MASK1, mask1 + mask1_first + (row * a.mask1.query + col * a.mask1.key)));
    score = masked(HIDES, score, key - query <= a.ahead && query - key <= a.behind);
    return key < a.keys ? score : -INFINITY;
}

INLINE float largest_of(float4 x) { return fmax(fmax(x.x, x.y), fmax(x.z, x.w)); }
INLINE float total_of(float4 x) { return (x.x + x.y) + (x.z + x.w); }

/* What scores are taken relative to. While all are minus infinity, their weights must be 0 and not NaN. */
INLINE float reference_for(float largest) { return largest == -INFINITY ? 0 : largest; }

/* For weights. An undefined one counts as 0 in the sums, so that only NaN or infinity among the values spoils them. */
#define defined_or_zero(x) (ZEROES == UNDEFINED_ROWS ? fmax(x, 0.0f) : (x))

/* Finishes four columns of one query, from its weighted sums and the total of its weights. */
INLINE void finish_four(float4 sums, float total, const Attention a, int batch, int head, int query, int col,
                        FINISH_PARAMETERS) {
    const bool is_zero = ZEROES == UNDEFINED_ROWS ? !(total > 0) : ZEROES == HIDDEN_ROWS && total == 0;
    float four[4];
    vstore4(sums * (is_zero ? 0 : 1 / total), 0, four);
    const int row = batch * a.y.batch_rows + head * a.y.head_rows + query;
    UNROLLED_FOR(i, 4 / LANES) if (query < a.queries && col + i < WIDTH) FINISH(four + i, row, head * a.y.head_cols + col + i);
}

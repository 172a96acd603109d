/* A GEMM through local memory. A work-group computes TILE_ROWS by TILE_COLS outputs, TILE_DEPTH at a step,
 * and each work-item ITEM_ROWS by ITEM_COLS of them. The next step's operands travel from global memory to
 * registers while this step's are multiplied.
 *
 * A small GEMM has too few tiles to fill a big GPU. So a group may have several TEAMS, each of which sums
 * its own stretch of the depth; they add up in a fixed order at the end.
 * Group: (ITEMS, TEAMS, 1). Grid, in groups: (tiles across * tiles down, 1, batch * parts). */
#include "gemm/gemm.h"

#define ITEMS (TILE_ROWS / ITEM_ROWS * (TILE_COLS / ITEM_COLS))

enum {
    ACROSS = TILE_COLS / ITEM_COLS,
    DOWN = TILE_ROWS / ITEM_ROWS,
    ROW_VECTORS = ITEM_ROWS / 4,
    /* Work-items fetch 4-vectors. These say how many rows of x and of w a team covers at once, and how often. */
    X_SWEEP = ITEMS / (TILE_DEPTH / 4),
    W_SWEEP = ITEMS / (TILE_COLS / 4),
    X_FETCHES = (TILE_ROWS + X_SWEEP - 1) / X_SWEEP,
    W_FETCHES = (TILE_DEPTH + W_SWEEP - 1) / W_SWEEP,
};

typedef struct {
    factor4_t x[TILE_DEPTH][TILE_ROWS / 4 + 1]; /* Transposed. The spare vector avoids bank conflicts. */
    factor4_t w[TILE_DEPTH][TILE_COLS / 4];
} Stage;

typedef union {
    Stage stages[2];
#if TEAMS > 1
    sum4_t sums[TILE_ROWS * TILE_COLS / 4];
#endif
} Shared;

kernel __attribute__((reqd_work_group_size(ITEMS, TEAMS, 1)))
void gemm_tiled(X_PARAMETERS, INPUT(W, w), const GemmShape g, FINISH_PARAMETERS) {
    local Shared shared[TEAMS];
    const uint item = get_local_id(0), team = TEAMS > 1 ? get_local_id(1) : 0;
    const uint tile = get_group_id(0), tiles_across = (g.cols + TILE_COLS - 1) / TILE_COLS;
    const int top = tile / tiles_across * TILE_ROWS, left = tile % tiles_across * TILE_COLS;
    const int batch = (uint)get_group_id(2) / g.parts, part = get_group_id(2) - batch * g.parts;
    const int steps = (g.part_depth + TEAMS * TILE_DEPTH - 1) / (TEAMS * TILE_DEPTH);
    const int begin = part * g.part_depth + team * steps * TILE_DEPTH;
    const int end = min((part + 1) * g.part_depth, g.depth);
    w += w_first + batch * g.batch_step.w;

    /* What this item fetches. */
    const int x_row = item / (TILE_DEPTH / 4), x_k = item % (TILE_DEPTH / 4) * 4;
    const int w_k = item / (TILE_COLS / 4), w_vec = item % (TILE_COLS / 4);
    Origin origins[X_FETCHES];
    UNROLLED_FOR(i, X_FETCHES) origins[i] = origin_of(g, batch, top + x_row + i * X_SWEEP);
    Cursor cursor = cursor_at(g, begin + x_k);

    /* What it computes. Four neighbours form a square, so they read half as many distinct vectors. */
    const int down = item / (2 * ACROSS) * 2 + item % 2, across = item / 2 % ACROSS;
    factor4_t recent[ITEM_ROWS][ITEM_VECTORS];
    sum4_t sums[ITEM_ROWS][ITEM_VECTORS];
    UNROLLED_FOR(i, ITEM_ROWS) UNROLLED_FOR(j, ITEM_VECTORS) recent[i][j] = 0, sums[i][j] = 0;

    for (int step = 0; step <= steps; step++) {
        const int stop = step < steps ? end : 0;
        factor4_t next_x[X_FETCHES], next_w[W_FETCHES];
        UNROLLED_FOR(i, X_FETCHES) {
            if (X_SWEEP <= TILE_ROWS || x_row < TILE_ROWS)
                next_x[i] = read_x(X_ARGUMENTS, g, origins[i], cursor, stop);
        }
        UNROLLED_FOR(i, W_FETCHES) {
            const int k = cursor.k - x_k + w_k + i * W_SWEEP;
            if (W_SWEEP <= TILE_DEPTH || w_k < TILE_DEPTH) next_w[i] = read_w(w, g, k, left + 4 * w_vec, stop);
        }
        cursor = advanced(g, cursor, TILE_DEPTH);

        if (step > 0) {
            local const Stage *ready = &shared[team].stages[~step & 1];
            UNROLLED_FOR(k, TILE_DEPTH) {
                factor_t a[ITEM_ROWS];
                factor4_t b[ITEM_VECTORS];
                UNROLLED_FOR(i, ROW_VECTORS) vstore4(ready->x[k][down + i * DOWN], i, a);
                UNROLLED_FOR(j, ITEM_VECTORS) b[j] = ready->w[k][across + j * ACROSS];
                UNROLLED_FOR(i, ITEM_ROWS) UNROLLED_FOR(j, ITEM_VECTORS) recent[i][j] += a[i] * b[j];
            }
            if (IN_FP16 && step % (FP16_TERMS / TILE_DEPTH) == 0) carry(recent, sums);
        }

        local Stage *idle = &shared[team].stages[step & 1];
        UNROLLED_FOR(i, X_FETCHES) {
            factor_t four[4];
            vstore4(next_x[i], 0, four);
            if (X_SWEEP <= TILE_ROWS || x_row < TILE_ROWS)
                UNROLLED_FOR(k, 4) ((local factor_t *)idle->x[x_k + k])[x_row + i * X_SWEEP] = four[k];
        }
        UNROLLED_FOR(i, W_FETCHES) {
            if (W_SWEEP <= TILE_DEPTH || w_k < TILE_DEPTH) idle->w[w_k + i * W_SWEEP][w_vec] = next_w[i];
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    carry(recent, sums);

#if TEAMS > 1
    UNROLLED_FOR(i, ITEM_ROWS) UNROLLED_FOR(j, ITEM_VECTORS)
        shared[team].sums[((down + i / 4 * DOWN) * 4 + i % 4) * (TILE_COLS / 4) + across + j * ACROSS] = sums[i][j];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint at = team * ITEMS + item; at < TILE_ROWS * TILE_COLS / 4; at += TEAMS * ITEMS) {
        sum4_t total = 0;
        UNROLLED_FOR(each, TEAMS) total += shared[each].sums[at];
        const int row = top + at / (TILE_COLS / 4), col = left + at % (TILE_COLS / 4) * 4;
        finish_four(total, g, batch, part, row, col, FINISH_ARGUMENTS);
    }
#else
    UNROLLED_FOR(i, ITEM_ROWS) UNROLLED_FOR(j, ITEM_VECTORS) {
        const int row = top + (down + i / 4 * DOWN) * 4 + i % 4, col = left + (across + j * ACROSS) * 4;
        finish_four(sums[i][j], g, batch, part, row, col, FINISH_ARGUMENTS);
    }
#endif
}

/* TFLite's integer LSTM and SVDF. The products of their inputs come from the GEMM. The loops here are plain,
 * and the compiler turns the sums of products into each instruction set's widening multiplications. */
#include "kernels/fixed_point/fixed_point.h"

/* Sums wrap, so they are added as unsigned numbers. */
INLINE int32_t wrapped_sum(int32_t a, int32_t b) { return (int32_t)((uint32_t)a + (uint32_t)b); }

enum { ROWS = 4 }; /* The sums that share each load of the state. A layer's rows are padded by repeating. */

/* sums[rows] = r[rows][depth] x h[depth]. The operator limits the depth, so they cannot overflow. */
static void multiply_state(const int8_t *r, const int16_t *h, size_t rows, size_t depth, int32_t *sums) {
    for (size_t row = 0; row < rows; row += ROWS) {
        const int8_t *weights[ROWS];
        int32_t sum[ROWS] = {0};
        UNROLLED_FOR(i, ROWS) weights[i] = r + min_size(row + i, rows - 1) * depth;
        for (size_t k = 0; k < depth; k++)
            UNROLLED_FOR(i, ROWS) sum[i] += weights[i][k] * h[k];
        memcpy(sums + row, sum, sizeof sum);
    }
}

/* What one gate's function is applied to. */
static void add_up_gate(const int32_t *from_x, const int32_t *bias, const int32_t *from_h, size_t units,
                        fixed_point input_ratio, fixed_point state_ratio, uint16_t *restrict totals) {
    for (size_t i = 0; i < units; i++) {
        const int16_t total = saturated_16(times(wrapped_sum(from_x[i], bias[i]), input_ratio));
        totals[i] = (uint16_t)saturated_16(total + times(from_h[i], state_ratio));
    }
}

/* Gives one sequence its next `h` and `c`. The input gate, where there is one, comes before the others. */
static void advance(const context *run, const integer_lstm_params *p, const uint16_t *totals,
                    int8_t *restrict h, int16_t *restrict c) {
    const int16_t *sigmoid = address_of(run, p->sigmoid), *tanh = address_of(run, p->tanh);
    const int16_t *cell_tanh = address_of(run, p->cell_tanh);
    const size_t units = p->units;
    const uint16_t *forget = totals + (p->gates - 3) * units, *cell = forget + units, *output = cell + units;
    for (size_t i = 0; i < units; i++) {
        const int32_t keep = sigmoid[forget[i]],
                      admit = p->gates == 4 ? sigmoid[totals[i]] : INT16_MAX - keep;
        const int64_t update = shifted_right((int64_t)admit * tanh[cell[i]], 30 - p->cell_fraction_bits);
        c[i] = saturated_16(shifted_right(keep * c[i], 15) + update);
        if (p->cell_clip) c[i] = (int16_t)clamped(c[i], -p->cell_clip, p->cell_clip);
        const int32_t product = sigmoid[output[i]] * cell_tanh[(uint16_t)c[i]];
        h[i] = saturated_8(times(product, p->output_ratio) + p->output_zero_point);
    }
}

/* The state's sums, the gates' totals, and `h` less its zero point. */
EXPORT_SIZE(integer_lstm_scratch_bytes, integer_lstm_params) {
    const size_t width = p->gates * p->units;
    return round_up(width, ROWS) * sizeof(int32_t) + (width + p->units) * sizeof(int16_t);
}

KERNEL(integer_lstm, integer_lstm_params) {
    const size_t units = p->units, width = p->gates * units;
    const int32_t *sums = address_of(run, p->sums), *bias = address_of(run, p->bias);
    int32_t *from_h = run->scratch;
    uint16_t *totals = (uint16_t *)(from_h + round_up(width, ROWS));
    int16_t *centred = (int16_t *)(totals + width);
    for (size_t sequence = begin; sequence < end; sequence++) {
        int8_t *h = (int8_t *)address_of(run, p->last_h) + sequence * units;
        int16_t *c = (int16_t *)address_of(run, p->last_c) + sequence * units;
        memcpy(h, (const int8_t *)address_of(run, p->initial_h) + sequence * units, units);
        memcpy(c, (const int16_t *)address_of(run, p->initial_c) + sequence * units, units * sizeof *c);
        for (size_t row = sequence; row < p->steps * p->batch; row += p->batch) {
            for (size_t i = 0; i < units; i++) centred[i] = (int16_t)(h[i] - p->state_zero_point);
            multiply_state(address_of(run, p->r), centred, width, units, from_h);
            for (size_t gate = 0, at = 0; gate < p->gates; gate++, at += units)
                add_up_gate(sums + row * width + at, bias + at, from_h + at, units, p->input_ratios[gate],
                            p->state_ratios[gate], totals + at);
            advance(run, p, totals, h, c);
            memcpy((int8_t *)address_of(run, p->y) + row * units, h, units);
        }
    }
}

INLINE int32_t weighed(const int16_t *history, const int16_t *weights, size_t count) {
    uint32_t sum = 0;
    for (size_t i = 0; i < count; i++) sum += (uint32_t)(history[i] * weights[i]);
    return (int32_t)sum;
}

KERNEL(integer_svdf, integer_svdf_params) {
    const size_t filters = p->filters, memory = p->memory, units = filters / p->rank, span = p->rank * memory;
    const int16_t *weights = address_of(run, p->time_weights);
    const int32_t *bias = address_of(run, p->bias);
    const fixed_point state_ratio = p->state_ratio, output_ratio = p->output_ratio;
    for (size_t row = begin; units && row < end; row++) {
        const int32_t *sums = (const int32_t *)address_of(run, p->sums) + row * filters;
        const int16_t *state = (const int16_t *)address_of(run, p->state) + row * filters * memory;
        int16_t *history = (int16_t *)address_of(run, p->next_state) + row * filters * memory;
        int8_t *y = (int8_t *)address_of(run, p->y) + row * units;
        /* One copy moves every filter's history. Each then ends with the next one's oldest, to be replaced.
         */
        memcpy(history, state + 1, (filters * memory - 1) * sizeof *history);
        for (size_t i = 0; i < filters; i++)
            history[(i + 1) * memory - 1] = saturated_16(times(sums[i], state_ratio));
        for (size_t i = 0; i < units; i++) {
            const int32_t sum = weighed(history + i * span, weights + i * span, span);
            y[i] =
                saturated_8(times(wrapped_sum(sum, bias ? bias[i] : 0), output_ratio) + p->output_zero_point);
        }
    }
}

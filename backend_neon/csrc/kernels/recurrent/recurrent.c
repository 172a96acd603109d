/* RNN, GRU and LSTM: one large GEMM for the inputs of all steps, then a small one for each step's state. */
#include "kernels/gemm/gemm.h"
#include "kernels/recurrent/activations.h"

/* Where `offset` floats into an optional tensor is, or NULL. */
INLINE float *optional_at(const context *run, operand tensor, size_t offset) {
    float *start = address_of(run, tensor);
    return start ? start + offset : NULL;
}

/* One gate's GEMM, of the inputs or else of the state, into c[rows][gate][hidden]. A direction's bias has the
 * inputs' half first. */
static void multiply_gate(const context *run, const recurrent_params *p, bool of_state, size_t direction,
                          size_t gate, const float *a, size_t rows, float *c) {
    const size_t depth = of_state ? p->hidden : p->features;
    const float *packed = address_of(run, of_state ? p->packed_r : p->packed_w);
    gemm(&(gemm_job){
        .rows = rows,
        .cols = p->hidden,
        .depth = depth,
        .a = a,
        .a_stride = depth,
        .b = packed + (direction * p->gates + gate) * gemm_packed_floats(depth, p->hidden),
        .c = c + gate * p->hidden,
        .c_stride = p->gates * p->hidden,
        .bias = optional_at(run, p->bias, ((2 * direction + of_state) * p->gates + gate) * p->hidden),
    });
}

EXPORT_SIZE(recurrent_projected_bytes, recurrent_params) {
    return p->directions * p->steps * p->batch * p->gates * p->hidden * sizeof(float);
}

/* Fills `projected`. An item of work is one gate of one direction, for PROJECTED_ROWS rows of x. */
KERNEL(recurrent_inputs, recurrent_params) {
    const size_t all_rows = p->steps * p->batch, matrices = p->directions * p->gates;
    for (size_t item = begin; item < end; item++) {
        const size_t row = item / matrices * PROJECTED_ROWS, direction = item % matrices / p->gates;
        const float *x = (const float *)address_of(run, p->x) + row * p->features;
        float *projected =
            optional_at(run, p->projected, (direction * all_rows + row) * p->gates * p->hidden);
        multiply_gate(run, p, false, direction, item % p->gates, x, min_size(PROJECTED_ROWS, all_rows - row),
                      projected);
    }
}

/* One sequence at one step, and up to a vector of its units. */
typedef struct {
    const float *from_x, *from_h; /* The results of both GEMMs, gate by gate. */
    const float *peepholes;
    const gate_function *functions;
    float *h, *c;
    size_t hidden, left;
    vf32 clip;
} units;

INLINE vf32 gate_of(const units *u, const float *sums, size_t gate) {
    return vf32_load_up_to(sums + gate * u->hidden, u->left);
}

INLINE vf32 both_sums(const units *u, size_t gate) {
    return gate_of(u, u->from_x, gate) + gate_of(u, u->from_h, gate);
}

enum { FOR_GATES, FOR_CANDIDATE, FOR_OUTPUT }; /* The places of a direction's functions. */

INLINE vf32 activated(const units *u, size_t function, vf32 x) {
    return activate(&u->functions[function], vf32_clamp(x, -u->clip, u->clip));
}

INLINE vf32 lstm_gate(const units *u, size_t gate, vf32 c) {
    const vf32 sum = both_sums(u, gate);
    return activated(u, FOR_GATES, u->peepholes ? vf32_fma(gate_of(u, u->peepholes, gate), c, sum) : sum);
}

INLINE vf32 next_lstm(const recurrent_params *p, const units *u) {
    enum { INPUT, OUTPUT, FORGET, CELL };
    vf32 c = vf32_load_up_to(u->c, u->left);
    const vf32 admit = lstm_gate(u, INPUT, c);
    vf32 keep = 1.0f - admit;
    if (!p->couples_gates) keep = lstm_gate(u, FORGET, c);
    c = vf32_fma(keep, c, admit * activated(u, FOR_CANDIDATE, both_sums(u, CELL)));
    c = vf32_clamp(c, vf32_splat(-p->cell_clip), vf32_splat(p->cell_clip));
    vf32_store_up_to(u->c, c, u->left);
    return lstm_gate(u, OUTPUT, c) * activate(&u->functions[FOR_OUTPUT], c);
}

enum { UPDATE, RESET, CANDIDATE };

INLINE vf32 gru_gate(const units *u, size_t gate) { return activated(u, FOR_GATES, both_sums(u, gate)); }

INLINE vf32 next_gru(const recurrent_params *p, const units *u) {
    vf32 from_h = gate_of(u, u->from_h, CANDIDATE);
    if (p->kind == CELL_GRU) from_h *= gru_gate(u, RESET);
    const vf32 candidate = activated(u, FOR_CANDIDATE, gate_of(u, u->from_x, CANDIDATE) + from_h);
    return vf32_fma(gru_gate(u, UPDATE), vf32_load_up_to(u->h, u->left) - candidate, candidate);
}

/* Gives one sequence its next state. With `only_resets`, it just puts the GRU's `reset gate * h` in `c`. */
static void advance(const recurrent_params *p, units u, bool only_resets) {
    for (size_t at = 0; at < p->hidden; at += LANES) {
        u.left = p->hidden - at;
        vf32 next;
        if (only_resets)
            next = gru_gate(&u, RESET) * vf32_load_up_to(u.h, u.left);
        else if (p->kind == CELL_RNN)
            next = activated(&u, FOR_GATES, both_sums(&u, 0));
        else
            next = p->kind == CELL_LSTM ? next_lstm(p, &u) : next_gru(p, &u);
        vf32_store_up_to(only_resets ? u.c : u.h, next, u.left);
        u.from_x += LANES, u.from_h += LANES, u.h += LANES, u.c += LANES;
        if (u.peepholes) u.peepholes += LANES;
    }
}

/* Some sequences of one direction, with their states in scratch. */
typedef struct {
    size_t direction, first, rows;
    float *h, *c, *from_h;
} sequences;

INLINE int64_t length_of(const context *run, const recurrent_params *p, size_t sequence) {
    const void *lengths = address_of(run, p->lengths);
    if (!lengths) return (int64_t)p->steps;
    return p->has_wide_lengths ? ((const int64_t *)lengths)[sequence] : ((const int32_t *)lengths)[sequence];
}

INLINE void copy_or_zero(float *to, const float *from, size_t count) {
    if (to && from) memcpy(to, from, count * sizeof(float));
    if (to && !from) memset(to, 0, count * sizeof(float));
}

INLINE size_t state_offset(const recurrent_params *p, size_t direction, size_t sequence) {
    return (p->is_batch_first ? sequence * p->directions + direction : direction * p->batch + sequence) *
           p->hidden;
}

static void advance_all(const context *run, const recurrent_params *p, const sequences *s, size_t time,
                        bool only_resets) {
    const size_t hidden = p->hidden, width = p->gates * hidden;
    for (size_t i = 0; i < s->rows; i++) {
        const size_t sequence = s->first + i;
        const size_t row = p->is_batch_first ? sequence * p->steps + time : time * p->batch + sequence;
        const size_t y_row = p->is_batch_first ? row * p->directions + s->direction
                                               : (time * p->directions + s->direction) * p->batch + sequence;
        const bool is_active = (int64_t)time < length_of(run, p, sequence);
        const units u = {
            .from_x = optional_at(run, p->projected, (s->direction * p->steps * p->batch + row) * width),
            .from_h = s->from_h + i * width,
            .peepholes = optional_at(run, p->peepholes, s->direction * 3 * hidden),
            .functions = p->functions[s->direction],
            .h = s->h + i * hidden,
            .c = s->c + i * hidden,
            .hidden = hidden,
            .clip = vf32_splat(p->clip),
        };
        if (is_active) advance(p, u, only_resets);
        if (!only_resets)
            copy_or_zero(optional_at(run, p->y, y_row * hidden), is_active ? u.h : NULL, hidden);
    }
}

static void run_sequences(const context *run, const recurrent_params *p, const sequences *s) {
    const bool resets_first = p->kind == CELL_GRU_RESET_FIRST, is_backwards = p->is_reversed || s->direction;
    for (size_t count = 0; count < p->steps; count++) {
        const size_t time = is_backwards ? p->steps - 1 - count : count, gates = p->gates - resets_first;
        /* The order of the gates alternates, so that weights too large for a cache stay partly in it. */
        for (size_t i = 0; i < gates; i++)
            multiply_gate(run, p, true, s->direction, count % 2 ? gates - 1 - i : i, s->h, s->rows,
                          s->from_h);
        if (resets_first) {
            advance_all(run, p, s, time, true);
            multiply_gate(run, p, true, s->direction, CANDIDATE, s->c, s->rows, s->from_h);
        }
        advance_all(run, p, s, time, false);
    }
}

/* For each sequence of a block: h, c, and `from_h`, which has a row for each gate. */
EXPORT_SIZE(recurrent_steps_scratch_bytes, recurrent_params) {
    return p->block_rows * (2 + p->gates) * p->hidden * sizeof(float);
}

/* An item of work is one direction of a block of sequences. */
KERNEL(recurrent_steps, recurrent_params) {
    const size_t hidden = p->hidden;
    for (size_t item = begin; item < end; item++) {
        sequences s = {.direction = item % p->directions, .first = item / p->directions * p->block_rows};
        s.rows = min_size(p->block_rows, p->batch - s.first);
        s.h = run->scratch, s.c = s.h + s.rows * hidden, s.from_h = s.c + s.rows * hidden;
        for (size_t i = 0; i < s.rows; i++) {
            const int64_t length = length_of(run, p, s.first + i);
            if (length < 0 || length > (int64_t)p->steps) report_bad_index(run, length, (int64_t)p->steps);
            const size_t state = state_offset(p, s.direction, s.first + i);
            copy_or_zero(s.h + i * hidden, optional_at(run, p->initial_h, state), hidden);
            copy_or_zero(s.c + i * hidden, optional_at(run, p->initial_c, state), hidden);
        }
        run_sequences(run, p, &s);
        for (size_t i = 0; i < s.rows; i++) {
            const size_t state = state_offset(p, s.direction, s.first + i);
            copy_or_zero(optional_at(run, p->last_h, state), s.h + i * hidden, hidden);
            copy_or_zero(optional_at(run, p->last_c, state), s.c + i * hidden, hidden);
        }
    }
}

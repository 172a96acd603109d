/* ReverseSequence. Every length is checked before it is used. */
#include "kernels/movement/items.h"
#include "kernels/movement/reverse_sequence_params.h"

KERNEL(reverse_sequence, reverse_sequence_params) {
    const void *lengths = address_of(run, p->lengths);
    const size_t step_bytes = p->step_stride * p->slice_bytes;
    for (size_t item = begin; item < end; item++) {
        const int64_t given =
            p->has_wide_lengths ? ((const int64_t *)lengths)[item] : ((const int32_t *)lengths)[item];
        const size_t length = (size_t)given, start_bytes = item * p->sequence_stride * p->slice_bytes;
        if (length > p->steps) {
            report_bad_index(run, given, (int64_t)p->steps);
            return;
        }
        const char *x = (const char *)address_of(run, p->x) + start_bytes;
        char *y = (char *)address_of(run, p->y) + start_bytes;
        for (size_t at = 0; at < p->steps; at++)
            copy_run(y + at * step_bytes, x + (at < length ? length - 1 - at : at) * step_bytes,
                     p->slice_bytes);
    }
}

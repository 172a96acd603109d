/* Any function of one quantised byte, as a table of 256. */
#include "kernels/elementwise/convert_i8_params.h"
#include "vec/lookup.h"

KERNEL(lookup_i8, convert_i8_params) {
    const uint8_t *x = address_of(run, p->x), *entries = address_of(run, p->table);
    uint8_t *y = address_of(run, p->y);
    const byte_table table = byte_table_of(entries);
    size_t i = begin;
    for (; i + PIXELS <= end; i += PIXELS) vu8_store(y + i, vu8_look_up(&table, vu8_load(x + i)));
    for (; i < end; i++) y[i] = entries[x[i]];
}

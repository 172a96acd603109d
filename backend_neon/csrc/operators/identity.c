#include "params/identity.h"
#include "kernel.h"

KERNEL(identity, identity_params) {
    const char *x = (const char *)address_of(run, p->x) + begin * p->x_stride_bytes;
    char *y = (char *)address_of(run, p->y) + begin * p->y_stride_bytes;
    if (p->x_stride_bytes == p->row_bytes && p->y_stride_bytes == p->row_bytes) {
        memcpy(y, x, (end - begin) * p->row_bytes);
        return;
    }
    for (size_t row = 0; row < end - begin; row++)
        memcpy(y + row * p->y_stride_bytes, x + row * p->x_stride_bytes, p->row_bytes);
}

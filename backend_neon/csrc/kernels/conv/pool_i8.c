/* Max and average pooling of quantised bytes. Vectors run across the channels. */
#include "kernels/conv/pool_params.h"
#include "kernels/window.h"
#include "vec/bytes.h"

/* sum / count with ties away from zero. The float quotient is within one, and the remainder corrects it. */
INLINE vsum rounded_quotient(vsum sum, int32_t count) {
    const vsum sign = sum >> 31, size = (sum ^ sign) - sign;
    vsum quotient = vsum_round(vsum_to_f32(size) / (float)count);
    const vsum twice_rest = 2 * (size - quotient * count);
    quotient += ((twice_rest + count) >> 31) - ((count - 1 - twice_rest) >> 31);
    return (quotient ^ sign) - sign;
}

INLINE vbytes mean_of(const pool_i8_params *p, vsum sums[4], size_t tap_count, size_t divisor,
                      const vformat *format) {
    const int32_t count = (int32_t)max_size(divisor, 1);
    vf32 steps[4];
    if (p->kind == POOL_I8_STORED_MEAN) {
        /* From native bytes to the stored ones. */
        const int32_t shift = !p->x.format.flip ? 0 : (byte)0x80 < 0 ? 128 : -128;
        UNROLLED_FOR(j, 4) {
            const vsum mean = rounded_quotient(sums[j] + shift * (int32_t)tap_count, count);
            steps[j] = vsum_to_f32(mean - shift - p->x.format.zero_point);
        }
    } else {
        UNROLLED_FOR(j, 4)
            steps[j] =
                vsum_to_f32(sums[j] - p->x.format.zero_point * (int32_t)tap_count) / (float)count * p->ratio;
    }
    return round_to_bytes(steps, format);
}

INLINE void pool_byte_line(const pool_i8_params *p, const byte *image, size_t row, byte *y, bool is_max) {
    const byte_images x = p->x;
    const vformat format = vformat_of(&p->format);
    const vbytes flip = vbytes_splat(x.format.flip);
    const size_t down = x.down.dilation * x.across.input * x.channels,
                 across = x.across.dilation * x.channels;
    const span rows = taps_inside(&x.down, row);
    const ptrdiff_t top = origin_of(&x.down, row) + rows.first * x.down.dilation;
    for (size_t col = 0; col < x.across.output; col++, y += x.channels) {
        const span cols = taps_inside(&x.across, col);
        const ptrdiff_t left = origin_of(&x.across, col) + cols.first * x.across.dilation;
        const byte *corner = image + (ptrdiff_t)((top * x.across.input + left) * x.channels);
        const size_t height = rows.end - rows.first, width = cols.end - cols.first, count = height * width;
        const size_t divisor =
            p->counts_padding ? padded_taps(&x.down, row) * padded_taps(&x.across, col) : count;
        for (size_t channel = 0; channel < x.channels; channel += BYTES) {
            vbytes result = format.low;
            vsum sums[4] = {0}, wide[4];
            for (size_t i = 0; i < height; i++)
                for (size_t k = 0; k < width; k++) {
                    const vbytes tap =
                        vbytes_load_up_to(corner + i * down + k * across + channel, x.channels - channel) ^
                        flip;
                    result = vbytes_max(result, tap);
                    vbytes_widen(tap, wide);
                    UNROLLED_FOR(j, 4) sums[j] += wide[j];
                }
            result = is_max ? vbytes_min(result, format.high) : mean_of(p, sums, count, divisor, &format);
            vbytes_store_up_to(y + channel, result ^ format.flip, x.channels - channel);
        }
    }
}

KERNEL(pool_i8, pool_i8_params) {
    const byte_images *x = &p->x;
    const size_t image_size = x->down.input * x->across.input * x->channels;
    for (size_t item = begin; item < end; item++) {
        const byte *image = (const byte *)address_of(run, x->data) + item / x->down.output * image_size;
        byte *y = (byte *)address_of(run, p->y) + item * x->across.output * x->channels;
        if (p->kind == POOL_I8_MAX)
            pool_byte_line(p, image, item % x->down.output, y, true);
        else
            pool_byte_line(p, image, item % x->down.output, y, false);
    }
}

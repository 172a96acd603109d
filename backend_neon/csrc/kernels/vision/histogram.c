/* Histograms, and the table that equalises one. A band's partial result is 256 counts for each channel. */
#include "kernels/vision/statistics.h"

/* Neighbours tend to be equal, and a count must wait for its last increment. So consecutive bytes go to
 * different tables, each of which then sees one channel. Their padding keeps equal levels from lying 4 KB
 * apart, where a CPU takes them for the same address. */
enum { LEVELS = 256, TABLES = 12, PADDED_LEVELS = LEVELS + 16 };

REDUCTION(count_levels, statistics_params) {
    const image_tile band = in_fewest_rows(p, t);
    const size_t channels = p->channels, count = band.columns * channels;
    uint32_t tables[TABLES][PADDED_LEVELS] = {{0}};
    for (size_t y = 0; y < band.rows; y++) {
        const uint8_t *in = in_row(band, 0, y);
        size_t x = 0;
        for (; x + TABLES <= count; x += TABLES)
            UNROLLED_FOR(i, TABLES) tables[i][in[x + i]]++;
        for (size_t i = 0; x + i < count; i++) tables[i][in[x + i]]++;
    }
    uint32_t *counts = memset(out_row(t, 0), 0, channels * LEVELS * sizeof *counts);
    for (size_t i = 0; i < TABLES; i++)
        for (size_t level = 0; level < LEVELS; level++)
            counts[i % channels * LEVELS + level] += tables[i][level];
}

static void add_bands(image_tile t, size_t channel, uint64_t totals[LEVELS]) {
    memset(totals, 0, LEVELS * sizeof *totals);
    for (size_t band = 0; band < t.in_height; band++) {
        const uint32_t *counts = (const uint32_t *)in_row(t, 0, band) + channel * LEVELS;
        for (size_t level = 0; level < LEVELS; level++) totals[level] += counts[level];
    }
}

STAGE(histogram, statistics_params) {
    uint32_t *bins = memset(out_row(t, 0), 0, p->channels * p->bins * sizeof *bins);
    for (size_t c = 0; c < p->channels; c++, bins += p->bins) {
        uint64_t totals[LEVELS];
        add_bands(t, c, totals);
        for (size_t level = 0; level < LEVELS; level++)
            bins[level * p->bins / LEVELS] += (uint32_t)totals[level];
    }
}

STAGE(equalizing_table, statistics_params) {
    uint64_t totals[LEVELS], so_far = 0;
    add_bands(t, 0, totals);
    size_t darkest = 0;
    while (!totals[darkest]) darkest++;
    const uint64_t brighter = (uint64_t)p->height * p->width - totals[darkest];
    uint8_t *table = out_row(t, 0);
    for (size_t level = 0; level < LEVELS; level++) {
        if (level > darkest) so_far += totals[level];
        table[level] = (uint8_t)(brighter ? (2 * 255 * so_far + brighter) / (2 * brighter) : level);
    }
}

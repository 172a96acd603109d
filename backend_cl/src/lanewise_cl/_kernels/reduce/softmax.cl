/* Softmax of each line. */
#include "reduce/lines.h"

LINE_KERNEL softmax(INPUT(X, x), const Lines lines, FINISH_PARAMETERS) {
    local float slots[SHARING * NEIGHBOURS];
    const Share share = share_of(lines);
    lanes_t maxima = -INFINITY, totals = 0;
    FOR_EACH(i, at) maxima = fmax(maxima, ELEMENTS(at));
    const float largest = across_items(MAXIMUM, maxima, share, slots);
    FOR_EACH(i, at) totals += exp(ELEMENTS(at) - largest);
    const float total = across_items(SUM, totals, share, slots);
    FOR_EACH(i, at) {
        const lanes_t results = exp(ELEMENTS(at) - largest) / total;
        FINISH_TURN(results, i, at);
    }
}

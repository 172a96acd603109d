/* Softmax of each line. */
#include "reduce/lines.h"

LINE_KERNEL softmax(INPUT(X, x), const Lines lines, FINISH_PARAMETERS) {
    local float slots[SHARING * NEIGHBOURS];
    const Share share = share_of(lines);
    float largest = -INFINITY, total = 0;
    FOR_EACH(at) largest = fmax(largest, ELEMENT(at));
    largest = across_items(MAXIMUM, largest, share, slots);
    FOR_EACH(at) total += exp(ELEMENT(at) - largest);
    total = across_items(SUM, total, share, slots);
    FOR_EACH(at) {
        const float result = exp(ELEMENT(at) - largest) / total;
        FINISH(&result, at, 0);
    }
}

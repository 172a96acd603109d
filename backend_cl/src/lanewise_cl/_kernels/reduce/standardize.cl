/* Scales each line to a mean square of one. With KIND = CENTRED, its mean is taken away first. */
#include "reduce/lines.h"

LINE_KERNEL standardize(INPUT(X, x), const Lines lines, FINISH_PARAMETERS) {
    local float slots[SHARING * NEIGHBOURS];
    const Share share = share_of(lines);
    lanes_t sums = 0, squares = 0;
    float mean = 0;
    if (KIND == CENTRED) {
        FOR_EACH(i, at) sums += ELEMENTS(at);
        mean = across_items(SUM, sums, share, slots) / lines.length;
    }
    FOR_EACH(i, at) squares += (ELEMENTS(at) - mean) * (ELEMENTS(at) - mean);
    const float inverse = 1 / sqrt(across_items(SUM, squares, share, slots) / lines.length + lines.epsilon);
    FOR_EACH(i, at) {
        const lanes_t results = (ELEMENTS(at) - mean) * inverse;
        FINISH_TURN(results, i, at);
    }
}

/* Scales each line to a mean square of one. With KIND = CENTRED, its mean is taken away first. */
#include "reduce/lines.h"

LINE_KERNEL standardize(INPUT(X, x), const Lines lines, FINISH_PARAMETERS) {
    local float slots[SHARING * NEIGHBOURS];
    const Share share = share_of(lines);
    float mean = 0, squares = 0;
    if (KIND == CENTRED) {
        FOR_EACH(at) mean += ELEMENT(at);
        mean = across_items(SUM, mean, share, slots) / lines.length;
    }
    FOR_EACH(at) squares += (ELEMENT(at) - mean) * (ELEMENT(at) - mean);
    const float inverse = 1 / sqrt(across_items(SUM, squares, share, slots) / lines.length + lines.epsilon);
    FOR_EACH(at) {
        const float result = (ELEMENT(at) - mean) * inverse;
        FINISH(&result, at, 0);
    }
}

/* One result for each line. KIND is SUM, MEAN, PRODUCT, MAXIMUM or MINIMUM. LANES is one. */
#include "reduce/lines.h"

LINE_KERNEL reduce(INPUT(X, x), const Lines lines, FINISH_PARAMETERS) {
    local float slots[SHARING * NEIGHBOURS];
    const Share share = share_of(lines);
    float result = KIND == MAXIMUM ? -INFINITY : KIND == MINIMUM ? INFINITY : KIND == PRODUCT;
    FOR_EACH(i, at) result = combine(KIND, result, ELEMENTS(at));
    result = across_items(KIND, result, share, slots);
    if (KIND == MEAN) result /= lines.length;
    if (share.turn == 0 && share.line < lines.count) FINISH(&result, share.line, 0);
}

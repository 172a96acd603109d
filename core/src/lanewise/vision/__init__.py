"""Image operators. Given arrays they run at once; inside `lanewise.jit` or a `Graph` they join the plan.

An image is `(height, width)` or `(height, width, channels)`, with 1, 3 or 4 channels. It is uint8 unless a
function says otherwise. `border` says what lies outside it:

- "replicate": the nearest pixel.
- "constant": `border_value`.
- "reflect": the mirror image, without repeating the edge (`32|123`).
- "valid": nothing. The result is cropped to the pixels that need nothing from outside.
"""

from lanewise.vision._filters import box, convolve, dilate, erode, gaussian, harris_corners, median, sobel
from lanewise.vision._pixels import abs_diff, convert_color, lookup, magnitude, resize, threshold, warp_affine

__all__ = [
    "abs_diff", "box", "convert_color", "convolve", "dilate", "erode", "gaussian", "harris_corners", "lookup",
    "magnitude", "median", "resize", "sobel", "threshold", "warp_affine",
]  # fmt: skip

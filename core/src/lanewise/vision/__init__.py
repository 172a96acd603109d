"""Image operators. Given arrays they run at once; inside `lanewise.jit` or a `Graph` they join the plan.

An image is `(height, width)` or `(height, width, channels)`, with 1, 3 or 4 channels. It is uint8 unless a
function says otherwise. `border` says what lies outside it:

- "replicate": the nearest pixel.
- "constant": `border_value`.
- "reflect": the mirror image, without repeating the edge (`32|123`).
- "valid": nothing. The result is cropped to the pixels that need nothing from outside.

In signatures, `T` is `Symbol` if any operand is one, and otherwise an array.
"""

import sys as _sys

# A pickle from release 0.1.0 names a function by the module that held it then.
_sys.modules[f"{__name__}._filters"] = _sys.modules[f"{__name__}._pixels"] = _sys.modules[__name__]

# Generated from here on by `python -m scripts.generate`. Do not edit.
# fmt: off
# ruff: noqa: E402, I001, RUF022, RUF100
from ._boxes import (letterbox, nms, unletterbox)
from ._derived import (
    abs_diff, box, harris_corners, histogram, integral, magnitude, mean_std, min_max_location, phase,
    pyr_down, resize, rotate90, threshold,
)
from ._features import (canny, connected_components, fast_corners, hog, hog_detect, optical_flow)
from ._levels import (add_weighted, convert_color, equalize_histogram, lookup)
from ._pyramids import (collapse_pyramid, gaussian_pyramid, laplacian_pyramid, pyr_up)
from ._stencils import (convolve, dilate, erode, gaussian, median, scharr, sobel)
from ._warps import (crop_and_resize, remap, warp_affine, warp_perspective)

__all__ = [
    "abs_diff", "add_weighted", "box", "canny", "collapse_pyramid", "connected_components", "convert_color",
    "convolve", "crop_and_resize", "dilate", "equalize_histogram", "erode", "fast_corners", "gaussian",
    "gaussian_pyramid", "harris_corners", "histogram", "hog", "hog_detect", "integral", "laplacian_pyramid",
    "letterbox", "lookup", "magnitude", "mean_std", "median", "min_max_location", "nms", "optical_flow",
    "phase", "pyr_down", "pyr_up", "remap", "resize", "rotate90", "scharr", "sobel", "threshold",
    "unletterbox", "warp_affine", "warp_perspective",
]

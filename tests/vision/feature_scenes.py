"""Pictures with what feature detectors look for."""

from functools import cache

import numpy as np


@cache
def scene(height, width):
    """Discs of every contrast on soft waves, with a little grain. The caller must not change it."""
    if height * width > 100_000:  # A large one repeats a small one, which is quicker.
        return np.pad(scene(201, 331), [(0, height), (0, width)], "reflect")[:height, :width].copy()
    random = np.random.default_rng([height, width])
    ys, xs = np.indices((height, width), np.float32, sparse=True)
    image = 120 + 25 * np.sin(xs / 7) * np.cos(ys / 5) + random.normal(0, 2, (height, width))
    for y, x, radius in random.integers((0, 0, 2), (height, width, 14), (height * width // 300 + 1, 3)):
        near = np.s_[max(y - 15, 0) : y + 15], np.s_[max(x - 15, 0) : x + 15]
        distance = np.hypot(ys[near[0]] - y, xs[:, near[1]] - x)
        image[near] += np.clip(radius - distance, 0, 1) * random.uniform(-80, 80)
    return image.clip(0, 255).astype(np.uint8)

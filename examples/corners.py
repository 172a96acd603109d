"""Draw the Harris corners of a photo.

python examples/corners.py PHOTO OUT
"""

import argparse

import numpy as np
from PIL import Image, ImageDraw, ImageOps

import lanewise as lw
from lanewise import vision


@lw.jit
def find_corners(rgb):
    grey = vision.gaussian(vision.convert_color(rgb, "rgb", "gray"), 3)
    return vision.harris_corners(grey, threshold=2e-5, min_distance=10)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("photo")
    parser.add_argument("out")
    given = parser.parse_args()

    photo = ImageOps.exif_transpose(Image.open(given.photo)).convert("RGB")
    corners = find_corners(np.asarray(photo))
    pen = ImageDraw.Draw(photo)
    for x, y, _ in corners.tolist():
        pen.ellipse((x - 5, y - 5, x + 5, y + 5), outline="red", width=2)
    photo.save(given.out)
    print(f"{len(corners)} corners")


if __name__ == "__main__":
    main()

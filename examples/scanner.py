"""Find the page in a photo, straighten it, and turn it into black on white.

python examples/scanner.py [PHOTO] [-o OUT]

The page must stand out from what it lies on. Without a photo, this draws one, and shows it beside the scan.
"""

import argparse

import numpy as np
from PIL import Image, ImageDraw, ImageFont, ImageOps

import lanewise as lw
from lanewise import ops, vision

REDUCED_SIDE = 512  # The page is looked for in an image that is no larger than this.
EDGE_LEVELS = 20, 60
INK_CONTRAST = 10  # Ink is at least this much darker than the mean of its surroundings.
SMALLEST_PAGE = 0.05  # As a part of the photo.


@lw.jit
def find_regions(grey, halvings):
    """The labels and the boxes of the regions between the edges of a reduced photo."""
    reduced = vision.gaussian_pyramid(grey, halvings + 1)[-1]
    edges = vision.dilate(vision.canny(reduced, *EDGE_LEVELS), 3)  # This closes small gaps.
    labels, boxes, _, _ = vision.connected_components(vision.threshold(edges, 0, 0, 255), connectivity=4)
    return labels, boxes


@lw.jit
def straighten(grey, matrix, size, window):
    """Each pixel is compared with the mean of a window around it, so shadows do not matter."""
    page = vision.warp_perspective(grey, matrix, size, border="replicate")
    darker_by = ops.sub(vision.box(page, window), page, overflow="saturate")
    return vision.threshold(darker_by, INK_CONTRAST - 1, above=0, below=255)


def page_corners(labels, boxes):
    """The page is the widest region. One that reaches a side of the photo is more likely the desk."""
    height, width = labels.shape
    sides_reached = (boxes == (0, 0, width, height)).sum(1)
    spans = (boxes[:, 2] - boxes[:, 0]) * (boxes[:, 3] - boxes[:, 1])
    scores = spans * np.array([1, 0.2, 0, 0, 0])[sides_reached]
    if scores.max(initial=0) < SMALLEST_PAGE * labels.size:
        return None
    _, top, _, bottom = boxes[scores.argmax()]
    rows, ys = labels[top:bottom] == scores.argmax() + 1, np.arange(top, bottom)
    lefts, rights = rows.argmax(1), width - 1 - rows[:, ::-1].argmax(1)
    return largest_quadrilateral(np.concatenate([lefts + 1j * ys, rights + 1j * ys]))


def largest_quadrilateral(outline):
    """Four of the points `x + yj`, as rows of x and y, clockwise from the top left.

    However a page is turned, its corners are the farthest points in some four directions at right angles.
    """
    directions = np.exp(1j * np.radians(np.arange(0, 90, 15)[:, None] + (0, 90, 180, 270)))
    choices = outline[(outline * directions[..., None].conj()).real.argmax(-1)]
    areas = ((choices[:, 2] - choices[:, 0]).conj() * (choices[:, 3] - choices[:, 1])).imag
    corners = choices[areas.argmax()]
    top_side = np.abs(np.angle(np.roll(corners, -1) - corners)).argmin()
    corners = np.roll(corners, -top_side)
    return np.stack([corners.real, corners.imag], 1) if len(set(corners)) == 4 else None


def homography(sources, targets):
    """The perspective matrix that takes four points to four others."""
    equations = []
    for (x, y), (u, v) in zip(sources.tolist(), targets.tolist(), strict=True):
        equations += [[x, y, 1, 0, 0, 0, -u * x, -u * y], [0, 0, 0, x, y, 1, -v * x, -v * y]]
    return np.append(np.linalg.solve(equations, targets.ravel()), 1).reshape(3, 3)


def rectangle(height, width):
    return np.array([(0, 0), (width - 1, 0), (width - 1, height - 1), (0, height - 1)], float)


def halvings_for(grey):
    return ((max(grey.shape) - 1) // REDUCED_SIDE).bit_length()


def flattening(corners):
    """The matrix that flattens a page, the size of the result, and a window of a few lines of text."""
    top, right, bottom, left = np.linalg.norm(corners - np.roll(corners, -1, 0), axis=1)
    size = round(max(left, right)) + 1, round(max(top, bottom)) + 1
    return homography(corners, rectangle(*size)), size, min(max(size) // 80 * 2 + 11, 255)


def scan(grey):
    """The page's corners in a grey photo, and its scan. Both are None if no page is found."""
    halvings = halvings_for(grey)
    corners = page_corners(*find_regions(grey, halvings))
    if corners is None:
        return None, None
    corners *= 2**halvings
    return corners, straighten(grey, *flattening(corners))


def drawn_photo(desk, corners):
    """A page of text with a shadow across it, which lies at `corners` on a grey picture."""
    page = Image.new("L", (840, 1188), 235)
    pen, font = ImageDraw.Draw(page), ImageFont.load_default(30)
    for line in range(20):
        pen.text((70, 90 + 50 * line), f"{line + 1}. Pack my box with five dozen liquor jugs.", 40, font)
    matrix = homography(rectangle(1188, 840), np.asarray(corners, float))
    paper = vision.warp_perspective(np.asarray(page), matrix, desk.shape, border="replicate")
    cover = vision.warp_perspective(np.ones((1188, 840), np.float32), matrix, desk.shape)
    light = np.linspace(1, 0.55, desk.shape[1])
    return ((paper * cover + desk * (1 - cover)) * light).astype(np.uint8)


def side_by_side(grey, corners, page):
    photo = Image.fromarray(grey).convert("RGB")
    ImageDraw.Draw(photo).polygon(corners.ravel().tolist(), outline="red", width=5)
    both = Image.new("RGB", (photo.width + page.shape[1] + 40, photo.height), "grey")
    both.paste(photo)
    both.paste(Image.fromarray(page), (photo.width + 20, (photo.height - page.shape[0]) // 2))
    return both


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("photo", nargs="?")
    parser.add_argument("-o", "--out", default="scan.png")
    given = parser.parse_args()

    if given.photo:
        try:
            grey = np.asarray(ImageOps.exif_transpose(Image.open(given.photo)).convert("L"))
        except OSError as error:
            parser.error(str(error))
    else:
        grey = drawn_photo(np.full((1080, 1440), 90), [(540, 70), (1090, 170), (1010, 1030), (340, 900)])
    corners, page = scan(grey)
    if corners is None:
        print("No page stands out, so this scans the whole photo.")
        page = straighten(grey, np.eye(3), grey.shape, 31)
    else:
        print(f"The page's corners are at {corners.astype(int).tolist()}.")
    (Image.fromarray(page) if given.photo else side_by_side(grey, corners, page)).save(given.out)


if __name__ == "__main__":
    main()

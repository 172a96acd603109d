"""Find the faces in an NV12 frame and fit a mesh to each, all in one plan. A photo stands in for the camera.

python examples/faces.py DETECTOR MESH PHOTO OUT
"""

import argparse

import numpy as np
from PIL import Image, ImageDraw, ImageOps

import lanewise as lw
from lanewise import ops, vision

DETECTOR_SIZE, MESH_SIDE, MESH_POINTS = (128, 128), 192, 468
MARGIN = 1.5  # The mesh wants a crop this much larger than the detector's box.
MIN_SCORE, MAX_OVERLAP = 0.5, 0.3

# The detector places a face relative to an anchor. It has 2 in each cell of 8 pixels, then 6 in each of 16.
ANCHORS = np.float32(
    [
        (x + cell / 2, y + cell / 2)
        for cell, count in [(8, 2), (16, 6)]
        for y in range(0, DETECTOR_SIZE[0], cell)
        for x in range(0, DETECTOR_SIZE[1], cell)
        for _ in range(count)
    ]
)


def detect(detector, rgb):
    """Each face's box, and the positions of its two eyes, as `(n, 4, 2)` points of the image."""
    offsets, logits = detector(vision.letterbox(rgb, DETECTOR_SIZE)[None] / np.float32(127.5) - 1)
    centres, sizes, eyes = offsets[0, :, :2] + ANCHORS, offsets[0, :, 2:4], offsets[0, :, 4:8]
    boxes = ops.concat([centres - sizes / 2, centres + sizes / 2], axis=1)
    kept = vision.nms(boxes, ops.sigmoid(logits[0, :, 0]), MAX_OVERLAP, score_threshold=MIN_SCORE)
    points = ops.concat([boxes, eyes + np.tile(ANCHORS, 2)], axis=1)[kept]
    return vision.unletterbox(points, rgb.shape[:2], DETECTOR_SIZE).reshape(-1, 4, 2)


def fit_meshes(mesh, rgb, points):
    """`(n, 468, 2)` landmarks in the image, from a crop of each face that is turned to level its eyes."""
    centres = points[:, :2].mean(1, keepdims=True) - 0.5  # A warp counts from the centres of pixels.
    step = (points[:, 1] - points[:, 0]).max(1, keepdims=True) * (MARGIN / MESH_SIDE)
    eye_line = points[:, 3] - points[:, 2]
    across = eye_line * step / ops.sqrt((eye_line * eye_line).sum(1, keepdims=True))
    # The x and y axes of each crop, as steps in the image.
    axes = ops.stack([across, across @ np.float32([[0, 1], [-1, 0]])], axis=1)

    middle, turns = (MESH_SIDE - 1) / 2, axes / (step * step)[..., None]
    matrices = ops.concat([turns, middle - (turns * centres).sum(2, keepdims=True)], axis=2)
    crops = vision.warp_affine(rgb, matrices, (MESH_SIDE, MESH_SIDE), border="replicate")
    landmarks, _ = mesh(crops / np.float32(255))  # The file's batch is 1, so it runs once for each crop.
    return (landmarks.reshape(-1, MESH_POINTS, 3)[..., :2] - middle) @ axes + centres


def face_finder(detector_path, mesh_path, **options):
    detector, mesh = lw.load(detector_path), lw.load(mesh_path)

    @lw.jit(**options)
    def find_faces(frame):
        rgb = vision.convert_color(frame, "nv12", "rgb")
        points = detect(detector, rgb)
        return points[:, :2].reshape(-1, 4), fit_meshes(mesh, rgb, points)

    return find_faces


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("detector", help="MediaPipe's short-range face detector, BlazeFace")
    parser.add_argument("mesh", help="MediaPipe's face landmark model")
    parser.add_argument("photo")
    parser.add_argument("out")
    given = parser.parse_args()

    photo = ImageOps.exif_transpose(Image.open(given.photo)).convert("RGB")
    even = np.asarray(photo)[: photo.height // 2 * 2, : photo.width // 2 * 2]  # NV12 has even sides.
    boxes, meshes = face_finder(given.detector, given.mesh)(vision.convert_color(even, "rgb", "nv12"))

    pen = ImageDraw.Draw(photo)
    for box, landmarks in zip(boxes, meshes, strict=True):
        pen.rectangle(box.tolist(), outline="red", width=2)
        radius = (box[2] - box[0]) / 150
        for dot in np.hstack([landmarks - radius, landmarks + radius]).tolist():
            pen.ellipse(dot, fill="lime")
    photo.save(given.out)
    print(f"{len(boxes)} face{'' if len(boxes) == 1 else 's'}")


if __name__ == "__main__":
    main()

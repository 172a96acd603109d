"""Classify a stream of NV12 frames with one plan from frame to scores. Photos stand in for the camera.

python examples/camera.py MODEL LABELS PHOTO...
"""

import argparse
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

import lanewise as lw
from lanewise import ops, vision

HEIGHT, WIDTH = 1080, 1920
MEAN, STD = np.float32([0.485, 0.456, 0.406]), np.float32([0.229, 0.224, 0.225])


def camera(photos):
    for photo in photos:
        upright = ImageOps.exif_transpose(Image.open(photo)).convert("RGB")
        yield vision.convert_color(np.asarray(upright.resize((WIDTH, HEIGHT))), "rgb", "nv12")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("model", help="an ImageNet classifier that takes 224x224 NCHW")
    parser.add_argument("labels", type=Path)
    parser.add_argument("photos", nargs="+")
    given = parser.parse_args()
    network, labels = lw.load(given.model), given.labels.read_text("utf-8-sig").splitlines()

    @lw.jit
    def classify(frame):
        small = vision.resize(vision.convert_color(frame, "nv12", "rgb"), (224, 224))
        return ops.softmax(network(ops.transpose((small / 255 - MEAN) / STD, perm=(2, 0, 1))[None]))

    frames = camera(given.photos)

    def capture(buffer):
        frame = next(frames, None)
        if frame is None:
            return False
        buffer[...] = frame  # A real camera would read straight into the buffer.

    def show(scores):
        print(f"{scores.max():6.1%}  {labels[scores.argmax()]}")

    model = classify.compile(np.zeros((HEIGHT * 3 // 2, WIDTH), np.uint8))
    count = model.stream({model.inputs[0].name: capture}, {model.outputs[0].name: show})
    print(f"{count} frames")


if __name__ == "__main__":
    main()

"""Classify a photo with ResNet-18, built through the graph API from timm's published weights.

python examples/classify.py [PHOTO]
"""

import argparse
import json
import statistics
import sys
import timeit
from collections.abc import Mapping
from pathlib import Path

import numpy as np
from huggingface_hub import hf_hub_download
from PIL import Image, ImageOps
from safetensors.numpy import load_file

import lanewise as lw
from lanewise import ops

MEAN = np.array([0.485, 0.456, 0.406], np.float32)
STD = np.array([0.229, 0.224, 0.225], np.float32)


def resnet18(weights: Mapping[str, np.ndarray]) -> lw.Graph:
    def conv_norm(x, conv, norm, stride):
        kernel = weights[f"{conv}.weight"]
        x = ops.conv(x, kernel, strides=(stride, stride), pads=(kernel.shape[-1] // 2,) * 4)
        parts = ("weight", "bias", "running_mean", "running_var")
        return ops.batch_normalization(x, *(weights[f"{norm}.{part}"] for part in parts))

    def residual_block(x, name, stride):
        y = ops.relu(conv_norm(x, f"{name}.conv1", f"{name}.bn1", stride))
        y = conv_norm(y, f"{name}.conv2", f"{name}.bn2", 1)
        if stride > 1:
            x = conv_norm(x, f"{name}.downsample.0", f"{name}.downsample.1", stride)
        return ops.relu(x + y)

    graph = lw.Graph()
    pixels = graph.input("pixels", ("batch", 224, 224, 3), "uint8")
    x = ops.transpose((pixels / 255 - MEAN) / STD, perm=(0, 3, 1, 2))
    x = ops.relu(conv_norm(x, "conv1", "bn1", 2))
    x = ops.max_pool(x, kernel_shape=(3, 3), strides=(2, 2), pads=(1, 1, 1, 1))
    for layer in (1, 2, 3, 4):
        x = residual_block(x, f"layer{layer}.0", stride=1 if layer == 1 else 2)
        x = residual_block(x, f"layer{layer}.1", stride=1)
    x = ops.flatten(ops.global_average_pool(x))
    graph.output("probabilities", ops.softmax(x @ weights["fc.weight"].T + weights["fc.bias"]))
    return graph


def read_photo(path: Path) -> np.ndarray:
    """The middle of the photo, upright, as 224x224 RGB."""
    image = ImageOps.exif_transpose(Image.open(path))
    if image.mode.startswith("I"):  # 16-bit grey, which Pillow's conversion would clip.
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return np.asarray(ImageOps.fit(image.convert("RGB"), (224, 224), bleed=0.05))


def sample_photo() -> Path:
    """A cup of coffee, by Rachel Michetti (CC0), from scikit-image's sample data."""
    sys.path.append(str(Path(__file__).resolve().parent.parent))
    from benchmarks.corpus import fetch

    return fetch("coffee.png")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("photo", nargs="?", type=Path, help="default: a cup of coffee")
    photo = parser.parse_args().photo or sample_photo()
    try:
        pixels = read_photo(photo.expanduser())[None]
        weights = load_file(hf_hub_download("timm/resnet18.a1_in1k", "model.safetensors"))
        labels = json.loads(Path(hf_hub_download("microsoft/resnet-50", "config.json")).read_text())[
            "id2label"
        ]
        model = lw.compile(resnet18(weights))
    except (OSError, lw.Error) as error:
        parser.exit(2, f"{error}\n")

    (probabilities,) = model(pixels)
    print(f"\n{photo.name}")
    for index in np.argsort(-probabilities)[:5]:
        print(f"  {probabilities[index]:6.1%}  {labels[str(index)]}")

    seconds = statistics.median(timeit.repeat(lambda: model(pixels), number=1, repeat=20))
    print(f"\nResNet-18 took {1e3 * seconds:.1f} ms, the median of 20 runs.")
    placed = [node.backend for node in model.explain().nodes]
    for backend in lw.backends():
        if count := placed.count(backend.id):
            print(f"{count} of {len(placed)} nodes ran on the {backend.id} backend ({backend.device}).")


if __name__ == "__main__":
    main()

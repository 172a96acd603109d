"""Classify a folder of pictures with Ray Data, with one model for each actor.

python examples/ray_batch.py MODEL FOLDER [--actors N] [--address ADDRESS]
"""

import argparse
import io
import os
import site
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

import lanewise as lw

MEAN, STD = np.float32([0.485, 0.456, 0.406]), np.float32([0.229, 0.224, 0.225])
SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp", ".webp")


class Classifier:
    def __init__(self, model: lw.Model) -> None:
        self.model = model  # It arrives pickled, and is compiled for this machine's CPU.

    def __call__(self, batch):
        pictures = (ImageOps.exif_transpose(Image.open(io.BytesIO(data))) for data in batch["bytes"])
        pixels = np.stack([ImageOps.fit(picture.convert("RGB"), (224, 224)) for picture in pictures])
        logits = self.model(((pixels / np.float32(255) - MEAN) / STD).transpose(0, 3, 1, 2))
        return {"path": batch["path"], "class": logits.argmax(1)}


def keep_ray_on_this_machine(home: Path) -> None:
    """Ray reads these as it is imported, and its processes inherit them."""
    os.environ.update(RAY_USAGE_STATS_ENABLED="0", RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0")
    # Even with reporting off, it asks the clouds' metadata services where it runs, unless it finds this file.
    (home / "ray_bootstrap_config.yaml").write_text("{}")
    os.environ.update(PYTHONUSERBASE=site.getuserbase(), HOME=str(home))


def classify_folder(model: lw.Model, given: argparse.Namespace) -> None:
    import ray

    if given.address:
        ray.init(given.address)
    else:  # Reading needs a core beside the actors'.
        ray.init("local", num_cpus=given.actors + 1, include_dashboard=False, _node_ip_address="127.0.0.1")

    files = [str(file) for file in given.folder.resolve().iterdir() if file.suffix.lower() in SUFFIXES]
    results = ray.data.read_binary_files(files, include_paths=True).map_batches(
        Classifier,
        fn_constructor_args=[model],
        batch_size=8,
        num_cpus=1,
        compute=ray.data.ActorPoolStrategy(size=given.actors),
    )
    for row in results.iter_rows():
        print(f"{Path(row['path']).name}: {row['class']}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("model", help="an ImageNet classifier that takes 224x224 NCHW")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--actors", type=int, default=1)
    parser.add_argument("--address", help="of a Ray cluster (default: start one here, on loopback)")
    given = parser.parse_args()

    model = lw.compile(given.model, threads=1)
    with tempfile.TemporaryDirectory() as home:
        if not given.address:
            keep_ray_on_this_machine(Path(home))
        classify_folder(model, given)


if __name__ == "__main__":
    main()

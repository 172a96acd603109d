"""Exports the zoo's float networks, with random weights. Needs torchvision, and transformers for RT-DETR.

python -m benchmarks.zoo.networks FOLDER NAME...
"""

import contextlib
import itertools
import sys
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional
from torchvision import models
from torchvision.models import detection, optical_flow, segmentation

from benchmarks.zoo.files import INPUT_SHAPES, inputs_of
from benchmarks.zoo.yolo import Yolo


class UNet(nn.Module):
    """Of images, or of volumes as in medical scans."""

    def __init__(self, widths: Sequence[int], *, of_volumes: bool = False) -> None:
        super().__init__()
        conv, up, norm, pool = nn.Conv2d, nn.ConvTranspose2d, nn.BatchNorm2d, nn.MaxPool2d
        if of_volumes:
            conv, up, norm, pool = nn.Conv3d, nn.ConvTranspose3d, nn.InstanceNorm3d, nn.MaxPool3d

        def block(inputs: int, outputs: int) -> nn.Module:
            first, second = (conv(it, outputs, 3, padding=1) for it in (inputs, outputs))
            return nn.Sequential(first, norm(outputs), nn.ReLU(), second, norm(outputs), nn.ReLU())

        steps = list(itertools.pairwise(widths))
        self.first, self.last = block(1 if of_volumes else 3, widths[0]), conv(widths[0], 2, 1)
        self.down = nn.ModuleList(nn.Sequential(pool(2), block(narrow, wide)) for narrow, wide in steps)
        self.up = nn.ModuleList(up(wide, narrow, 2, 2) for narrow, wide in reversed(steps))
        self.join = nn.ModuleList(block(2 * narrow, narrow) for narrow, _ in reversed(steps))

    def forward(self, x: Tensor) -> Tensor:
        levels = [self.first(x)]
        for down in self.down:
            levels.append(down(levels[-1]))
        x = levels.pop()
        for up, join in zip(self.up, self.join, strict=True):
            x = join(torch.cat([up(x), levels.pop()], 1))
        return self.last(x).softmax(1)


class SuperPoint(nn.Module):
    """Finds the 512 highest peaks of a heat map, and samples a descriptor at each."""

    def __init__(self) -> None:
        super().__init__()
        layers: list[nn.Module] = []
        for inputs, outputs in itertools.pairwise((1, 8, 24, 64, 64)):
            layers += [
                nn.Conv2d(inputs, outputs, 3, 1, 1),
                nn.BatchNorm2d(outputs),
                nn.ReLU(),
                nn.MaxPool2d(2),
            ]
        self.encoder = nn.Sequential(*layers[:-1])
        self.cells, self.descriptors = nn.Conv2d(64, 8 * 8 + 1, 1), nn.Conv2d(64, 64, 1)

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor]:
        features, (height, width) = self.encoder(x), x.shape[2:]
        heat = functional.pixel_shuffle(self.cells(features).softmax(1)[:, :-1], 8)
        scores, at = (heat * (functional.max_pool2d(heat, 9, 1, 4) == heat)).flatten().topk(512)
        points = torch.stack([at % width / width, at // width / height], 1) * 2 - 1
        dense = functional.normalize(self.descriptors(features))
        sampled = functional.grid_sample(dense, points[None, None], align_corners=False)
        return scores, functional.normalize(sampled).amax(-1)


class Results(nn.Module):
    """A network, and a function that picks the tensors to export from what it returns."""

    def __init__(self, network: nn.Module, pick: Callable[[Any], object], **options: int) -> None:
        super().__init__()
        self.network, self.pick, self.options = network, pick, options

    def forward(self, *inputs: Tensor) -> object:
        return self.pick(self.network(*inputs, **self.options))


def detector(make: Callable[..., nn.Module], classes: int) -> nn.Module:
    network = make(weights_backbone=None, num_classes=classes)
    return Results(network, lambda found: tuple(found[0][key] for key in ("boxes", "scores", "labels")))


def rtdetr() -> nn.Module:
    import transformers

    backbone = transformers.RTDetrResNetConfig(
        depths=[2] * 4, hidden_sizes=[64, 128, 256, 512], layer_type="basic", out_indices=[2, 3, 4]
    )
    config = transformers.RTDetrConfig(
        backbone_config=backbone,
        encoder_in_channels=[128, 256, 512],
        hidden_expansion=0.5,
        decoder_layers=3,
        num_labels=80,
        freeze_backbone_batch_norms=False,
        disable_custom_kernels=True,
    )
    return Results(transformers.RTDetrForObjectDetection(config), lambda it: (it.logits, it.pred_boxes))


NETWORKS: dict[str, Callable[[], nn.Module]] = {
    "efficientnet_b0": models.efficientnet_b0,
    "shufflenet_v2": models.shufflenet_v2_x1_0,
    "resnext26": lambda: models.ResNet(models.resnet.Bottleneck, [1] * 4, groups=32, width_per_group=4),
    "densenet": lambda: models.DenseNet(32, (6, 12, 12, 8)),
    "swin": lambda: models.SwinTransformer([4, 4], 48, [2] * 4, [3, 6, 12, 24], [7, 7]),
    "yolov8n": lambda: Yolo(INPUT_SHAPES["yolov8n"][-1]),
    "yolov8n_nms": lambda: Yolo(INPUT_SHAPES["yolov8n_nms"][-1], suppresses=True),
    "ssdlite": lambda: detector(detection.ssdlite320_mobilenet_v3_large, 21),
    "fasterrcnn_mbv3": lambda: detector(detection.fasterrcnn_mobilenet_v3_large_320_fpn, 5),
    "rtdetr_r18": rtdetr,
    "lraspp": lambda: Results(
        segmentation.lraspp_mobilenet_v3_large(weights_backbone=None), lambda it: it["out"]
    ),
    "deeplabv3_argmax": lambda: Results(
        segmentation.deeplabv3_mobilenet_v3_large(weights_backbone=None), lambda it: it["out"].argmax(1)
    ),
    "unet": lambda: UNet((16, 32, 64, 128)),
    "unet3d": lambda: UNet((8, 16, 32), of_volumes=True),
    "superpoint": SuperPoint,
    "raft_small": lambda: Results(optical_flow.raft_small(), lambda flows: flows[-1], num_flow_updates=3),
}


def calibrate(network: nn.Module, inputs: Sequence[Tensor]) -> None:
    """Give each batch norm random terms near its input's statistics, or the signal would die or explode."""

    def measure(norm: nn.BatchNorm2d, arguments: Sequence[Tensor]) -> None:
        channels = arguments[0].transpose(0, 1).flatten(1)
        norm.running_mean = 0.8 * channels.mean(1)
        norm.running_var = channels.square().mean() * (0.5 + torch.rand(len(channels))) + 1e-8
        norm.weight.data.uniform_(0.7, 1.3)
        norm.bias.data.normal_(0, 0.2)

    with contextlib.ExitStack() as hooks:
        for norm in (it for it in network.modules() if isinstance(it, nn.BatchNorm2d)):
            hooks.enter_context(norm.register_forward_pre_hook(measure))
        network(*inputs)


def export(name: str, path: Path) -> None:
    torch.manual_seed(0)
    network, inputs = NETWORKS[name]().eval(), inputs_of(name, seed=1)
    tensors, unfinished = tuple(map(torch.from_numpy, inputs.values())), path.with_suffix(".unfinished")
    calibrate(network, tensors)
    torch.onnx.export(network, tensors, unfinished, input_names=list(inputs), dynamo=False, opset_version=17)
    unfinished.rename(path)


def main(folder: Path, names: Sequence[str]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    warnings.simplefilter("ignore")  # The tracer warns of every size that it fixes.
    for name in names:
        try:
            with torch.no_grad(), contextlib.redirect_stdout(sys.stderr):
                export(name, folder / f"{name}.onnx")
        except Exception as error:  # The others are still worth having.
            print(f"could not export {name}: {error}", file=sys.stderr)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:])

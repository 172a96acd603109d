"""A detector with the layers of YOLOv8n."""

import torch
import torchvision
from torch import Tensor, nn
from torch.nn import functional

CLASSES = 80
BINS = 16  # The distance to each side of a box is the mean of a distribution over so many.
STRIDES = (8, 16, 32)


def layer(inputs: int, outputs: int, kernel: int = 1, stride: int = 1) -> nn.Module:
    conv = nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, bias=False)
    return nn.Sequential(conv, nn.BatchNorm2d(outputs), nn.SiLU())


class PartialBlock(nn.Module):
    """YOLOv8's C2f: half of the channels go through bottlenecks, and every result on the way is kept."""

    def __init__(self, inputs: int, outputs: int, depth: int = 1, *, residual: bool = False) -> None:
        super().__init__()
        half, self.residual = outputs // 2, residual
        self.first, self.last = layer(inputs, outputs), layer((2 + depth) * half, outputs)
        self.bottlenecks = nn.ModuleList(
            nn.Sequential(layer(half, half, 3), layer(half, half, 3)) for _ in range(depth)
        )

    def forward(self, *joined: Tensor) -> Tensor:
        parts = list(self.first(torch.cat(joined, 1)).chunk(2, 1))
        for bottleneck in self.bottlenecks:
            parts.append(parts[-1] + bottleneck(parts[-1]) if self.residual else bottleneck(parts[-1]))
        return self.last(torch.cat(parts, 1))


def stage(inputs: int, depth: int) -> nn.Module:
    return nn.Sequential(
        layer(inputs, 2 * inputs, 3, 2), PartialBlock(2 * inputs, 2 * inputs, depth, residual=True)
    )


def head(inputs: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(
        layer(inputs, outputs, 3), layer(outputs, outputs, 3), nn.Conv2d(outputs, outputs, 1)
    )


class Yolo(nn.Module):
    """Gives every anchor's box and scores, or with `suppresses` the detections that are left after NMS."""

    def __init__(self, side: int, *, suppresses: bool = False) -> None:
        super().__init__()
        self.suppresses = suppresses
        self.to_fine = nn.Sequential(layer(3, 16, 3, 2), stage(16, 1), stage(32, 2))
        self.to_middle = stage(64, 2)
        self.to_coarse = nn.Sequential(stage(128, 1), layer(256, 128))
        self.after_pools = layer(512, 256)
        self.up = nn.ModuleList([PartialBlock(384, 128), PartialBlock(192, 64)])
        self.halve = nn.ModuleList([layer(64, 64, 3, 2), layer(128, 128, 3, 2)])
        self.down = nn.ModuleList([PartialBlock(192, 128), PartialBlock(384, 256)])
        self.box_heads = nn.ModuleList(head(channels, 4 * BINS) for channels in (64, 128, 256))
        self.class_heads = nn.ModuleList(head(channels, CLASSES) for channels in (64, 128, 256))
        for each in self.class_heads:
            each[-1].bias.data.fill_(-2)  # So that few scores pass the threshold.
        self.mean_of_bins = nn.Conv2d(BINS, 1, 1, bias=False)
        self.mean_of_bins.weight.data = torch.arange(float(BINS)).view(1, BINS, 1, 1)

        grids = [torch.cartesian_prod(*[torch.arange(side // stride) + 0.5] * 2) for stride in STRIDES]
        self.anchors = torch.cat(grids).flip(1).T[None]
        self.strides = torch.tensor([float(it) for it in STRIDES for _ in range((side // it) ** 2)])

    def pyramid(self, x: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        fine = self.to_fine(x)
        middle = self.to_middle(fine)
        pooled = [self.to_coarse(middle)]
        for _ in range(3):
            pooled.append(functional.max_pool2d(pooled[-1], 5, 1, 2))
        coarse = self.after_pools(torch.cat(pooled, 1))
        middle = self.up[0](functional.interpolate(coarse, scale_factor=2.0), middle)
        fine = self.up[1](functional.interpolate(middle, scale_factor=2.0), fine)
        middle = self.down[0](self.halve[0](fine), middle)
        return fine, middle, self.down[1](self.halve[1](middle), coarse)

    def forward(self, x: Tensor) -> Tensor:
        levels = zip(self.pyramid(x), self.box_heads, self.class_heads, strict=True)
        found = [torch.cat([boxes(level), classes(level)], 1).flatten(2) for level, boxes, classes in levels]
        bins, logits = torch.cat(found, 2).split((4 * BINS, CLASSES), 1)
        distances = self.mean_of_bins(bins.view(1, 4, BINS, -1).transpose(2, 1).softmax(1)).view(1, 4, -1)
        before, after = distances.chunk(2, 1)
        low, high, scores = self.anchors - before, self.anchors + after, logits.sigmoid()
        if self.suppresses:
            return detections((torch.cat([low, high], 1) * self.strides)[0].T, scores[0].T)
        return torch.cat([torch.cat([(low + high) / 2, high - low], 1) * self.strides, scores], 1)


def detections(corners: Tensor, class_scores: Tensor) -> Tensor:
    scores, labels = class_scores.max(1)
    passes = scores > 0.25
    corners, scores, labels = corners[passes], scores[passes], labels[passes, None].float()
    # Each class is shifted apart, so that boxes of different classes never overlap.
    kept = torchvision.ops.nms(corners + 1000 * labels, scores, 0.45)[:300]
    return torch.cat([corners[kept], scores[kept, None], labels[kept]], 1)

"""The OpenCL backend beside PyTorch with cuDNN, on an NVIDIA GPU. Needs torch and torchvision."""

import io
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

import lanewise as lw
from benchmarks.report import table
from benchmarks.timing import Options, race

_MODELS = ("resnet50", "mobilenet_v2", "resnet18")
_BATCHES = (1, 32)
_SUBTRACTED_BYTES = 1 << 29  # Many times any GPU's cache.


def measure(options: Options) -> str:
    import torch

    torch.backends.cudnn.allow_tf32 = torch.backends.cuda.matmul.allow_tf32 = False
    torch.backends.cudnn.benchmark = True
    header = ["ms", "batch", "Lanewise", "PyTorch", "speed-up", "CUDA graph", "speed-up", "Lanewise, fp16"]
    with torch.no_grad():
        rows = [row for name in options.models or _MODELS for row in _model_rows(name, options)]
    device = next(backend.device for backend in lw.backends() if backend.id == "cl")
    versions = f"PyTorch {torch.__version__} and cuDNN {torch.backends.cudnn.version()}"
    return f"{table(header, rows)}\n\n{_subtraction(options)}\n\nMeasured on {device}, beside {versions}."


def _model_rows(name: str, options: Options) -> list[list[object]]:
    import torch

    network, exported = _network(name)
    ours = lw.compile(exported, backends=["cl"])
    fp16 = lw.compile(exported, backends=["cl"], precision="float16")
    rows: list[list[object]] = []
    for batch in _BATCHES:
        x = np.random.default_rng(0).standard_normal((batch, 3, 224, 224), np.float32)
        contestants: dict[str, Callable[[], Any]] = {
            "ours": lambda x=x: ours(x),
            "eager": lambda x=x: network(torch.from_numpy(x).cuda()).cpu().numpy(),
            "graph": _as_cuda_graph(network, x),
            "fp16": lambda x=x: fp16(x),
        }
        expected = contestants["eager"]()
        for key, tolerance in {"ours": 1e-3, "graph": 1e-3, "fp16": 0.1}.items():
            np.testing.assert_allclose(contestants[key](), expected, atol=tolerance * np.abs(expected).max())
        mine, eager, graph, half = (1e3 * each for each in race(contestants, quick=options.quick).values())
        rows.append([name, batch, mine, eager, eager / mine, graph, graph / mine, half])
    return rows


def _network(name: str) -> tuple[Any, bytes]:
    """A torchvision network on the GPU, and as ONNX. Its weights are random, which changes no timing."""
    import torch
    import torchvision

    torch.manual_seed(0)
    network = torchvision.models.get_model(name).cuda()
    for module in network.modules():
        if isinstance(module, torch.nn.BatchNorm2d):
            module.momentum = 1.0
    network(torch.randn(16, 3, 224, 224, device="cuda"))  # Real statistics keep the activations in range.
    file, example = io.BytesIO(), (torch.zeros(1, 3, 224, 224, device="cuda"),)
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            network.eval(), example, file, input_names=["x"], dynamic_axes={"x": [0]}, dynamo=False
        )
    return network, file.getvalue()


def _as_cuda_graph(network: Any, x: Any) -> Callable[[], Any]:
    import torch

    given, graph = torch.from_numpy(x).cuda(), torch.cuda.CUDAGraph()
    network(given)  # cuDNN tries its algorithms now, which it cannot do while being recorded.
    with torch.cuda.graph(graph):
        result = network(given)

    def replay() -> Any:
        given.copy_(torch.from_numpy(x))
        graph.replay()
        return result.cpu().numpy()

    return replay


def _subtraction(options: Options) -> str:
    """Tensors are on the device already. Both sides count the bytes read and written, and wait once."""
    import torch

    source, target = (torch.zeros(_SUBTRACTED_BYTES * 3 // 2, dtype=torch.uint8, device="cuda") for _ in "ab")
    seconds = race({"copy": lambda: (target.copy_(source), torch.cuda.synchronize())}, quick=options.quick)
    copy_rate = 2e-9 * source.numel() / seconds["copy"]
    rows = []
    for dtype in map(np.dtype, ("uint8", "int16", "int32")):
        graph, shape = lw.Graph(), (_SUBTRACTED_BYTES // dtype.itemsize,)
        a, b = (graph.input(name, shape, dtype) for name in "ab")
        graph.output("y", lw.ops.sub(a, b, overflow="saturate"))
        inputs = {name: np.ones(shape, dtype) for name in "ab"}
        profile = lw.compile(graph, backends=["cl"]).profile(inputs, runs=5)
        (rate,) = (kernel.gbps for kernel in profile.kernels if kernel.op == "Sub")
        rows.append([dtype, rate, copy_rate, rate / copy_rate])
    return table(["saturating subtraction", "GB/s", "CUDA's copy, GB/s", "share"], rows)

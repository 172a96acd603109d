"""The OpenCL backend beside PyTorch on an NVIDIA GPU. Needs torch, torchvision and transformers."""

import multiprocessing
import statistics
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from typing import Any, NamedTuple

import numpy as np

import lanewise as lw
from benchmarks.report import table
from benchmarks.timing import Options, race

MODELS = (
    "resnet50", "resnext50_32x4d", "mobilenet_v2", "efficientnet_b0", "convnext_tiny", "densenet121",
    "swin_t", "bert_base", "lraspp_mobilenet_v3_large",
)  # fmt: skip
_BATCHES = (1, 32)
_PRECISIONS = ("float32", "float16")
_SUBTRACTED_BYTES = 1 << 29  # Many times any GPU's cache.


class _Times(NamedTuple):
    """In milliseconds."""

    ours: float
    eager: float
    graph: float
    fp16: float


def measure(options: Options) -> str:
    import torch

    torch.backends.cudnn.allow_tf32 = torch.backends.cuda.matmul.allow_tf32 = False
    torch.backends.cudnn.benchmark = True
    names = options.models or MODELS
    with ProcessPoolExecutor(mp_context=multiprocessing.get_context("spawn")) as pool:
        files = dict(zip(names, pool.map(_export_and_build, names), strict=True))
    with torch.no_grad():
        times = {name: _times(name, files[name], options) for name in names}
    device = next(backend.device for backend in lw.backends() if backend.id == "cl")
    versions = f"PyTorch {torch.__version__} and cuDNN {torch.backends.cudnn.version()}"
    return f"{_table(times)}\n\n{_subtraction(options)}\n\nMeasured on {device}, beside {versions}."


def _export_and_build(name: str) -> bytes:
    """The network as ONNX. Running it leaves its programs in the cache, so many cores can share that work."""
    import torch

    from benchmarks import gpu_networks

    torch.set_num_threads(1)
    file = gpu_networks.export(name, gpu_networks.build(name))
    for precision in _PRECISIONS:
        model = lw.compile(file, backends=["cl"], precision=precision)
        for batch in _BATCHES:
            model(gpu_networks.example_input(name, batch))
    return file


def _times(name: str, file: bytes, options: Options) -> dict[int, _Times]:
    import torch

    from benchmarks import gpu_networks

    network = gpu_networks.build(name).cuda()
    ours, fp16 = (lw.compile(file, backends=["cl"], precision=precision) for precision in _PRECISIONS)
    times = {}
    for batch in _BATCHES:
        x = gpu_networks.example_input(name, batch)
        contestants: dict[str, Callable[[], Any]] = {
            "ours": lambda x=x: ours(x),
            "eager": lambda x=x: network(torch.from_numpy(x).cuda()).cpu().numpy(),
            "graph": _as_cuda_graph(network, x),
            "fp16": lambda x=x: fp16(x),
        }
        expected = contestants["eager"]()
        for key, tolerance in {"ours": 1e-3, "graph": 1e-3, "fp16": 0.1}.items():
            error = np.abs(contestants[key]() - expected).max() / np.abs(expected).max()
            if not error <= tolerance:
                raise AssertionError(f"{name} at batch {batch}: {key} is off by {error} of the largest value")
        seconds = race(contestants, quick=options.quick)
        times[batch] = _Times(**{key: 1e3 * each for key, each in seconds.items()})
    return times


def _table(times: dict[str, dict[int, _Times]]) -> str:
    rows: list[list[object]] = []
    for batch in _BATCHES:
        own = {name: by_batch[batch] for name, by_batch in times.items()}
        for name, (ours, eager, graph, fp16) in own.items():
            rows.append([name, batch, ours, eager, eager / ours, graph, graph / ours, fp16])
        over_eager = statistics.geometric_mean(it.eager / it.ours for it in own.values())
        over_graph = statistics.geometric_mean(it.graph / it.ours for it in own.values())
        rows.append(["**geometric mean**", batch, "", "", over_eager, "", over_graph, ""])
    header = ["ms", "batch", "Lanewise", "PyTorch", "speed-up", "CUDA graph", "speed-up", "Lanewise, fp16"]
    return table(header, rows)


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

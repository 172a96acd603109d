"""The networks of the GPU benchmark, in PyTorch and as ONNX, with random weights."""

import io
import warnings

import numpy as np
import torch
import torchvision

from lanewise.plugin import Array

_BERT = "bert_base"
_TOKENS = 128
_WORDS = 30_000
_SIDE = 224


class _OneOutput(torch.nn.Module):
    """Takes the main result from a network that returns a dict."""

    def __init__(self, network: torch.nn.Module, key: str) -> None:
        super().__init__()
        self.network, self.key = network, key

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return self.network(x)[self.key]


def example_input(name: str, batch: int) -> Array:
    generator = np.random.default_rng(0)
    if name == _BERT:
        return generator.integers(0, _WORDS, (batch, _TOKENS))
    return generator.standard_normal((batch, 3, _SIDE, _SIDE), np.float32)


def build(name: str) -> torch.nn.Module:
    """BERT-base, or one of torchvision's networks, on the CPU. Each call gives the same weights."""
    torch.manual_seed(0)
    network = _untrained(name)
    norms = [module for module in network.modules() if isinstance(module, torch.nn.BatchNorm2d)]
    with torch.no_grad():
        # Biases start as 0 and scales as 1. Left so, they would be optimised away as no trained ones are.
        for parameter in network.parameters():
            if parameter.min() == parameter.max():
                parameter += 0.02 * torch.randn_like(parameter)
        for norm in norms:
            norm.momentum = 1.0
        if norms:  # Real statistics keep the activations in range.
            network(torch.from_numpy(example_input(name, 4)))
    return network.eval()


def _untrained(name: str) -> torch.nn.Module:
    if name == _BERT:
        import transformers

        return _OneOutput(transformers.BertModel(transformers.BertConfig()), "last_hidden_state")
    if name in torchvision.models.list_models(torchvision.models.segmentation):
        return _OneOutput(torchvision.models.get_model(name, weights_backbone=None), "out")
    return torchvision.models.get_model(name)


def export(name: str, network: torch.nn.Module) -> bytes:
    """With an open batch size."""
    file, example = io.BytesIO(), (torch.from_numpy(example_input(name, 2)),)
    with warnings.catch_warnings(action="ignore"), torch.no_grad():
        torch.onnx.export(network, example, file, input_names=["x"], dynamic_axes={"x": [0]}, dynamo=False)
    return file.getvalue()

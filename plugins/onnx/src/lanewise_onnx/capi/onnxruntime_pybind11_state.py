"""In place of ONNX Runtime's extension module: its exceptions, and all that the top level has."""

# ruff: noqa: F403
from lanewise_onnx._drop_in import *
from lanewise_onnx._drop_in.errors import *

"""Single operators beside ONNX Runtime and LiteRT. `case.py` says what a row is; each group has a module."""

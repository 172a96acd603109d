"""Of ONNX Runtime's tools for transformers, the one that optimum needs to run a model."""

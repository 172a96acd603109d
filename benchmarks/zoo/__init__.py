"""Vision networks as PyTorch exports them, beside ONNX Runtime. Only `networks` and `yolo` need PyTorch."""

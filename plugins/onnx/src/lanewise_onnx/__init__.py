"""ONNX models for Lanewise."""

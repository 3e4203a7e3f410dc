"""This package exports encoders to ONNX, in float32 or int8."""

"""Other people's packages, on ONNX Runtime and on its stand-in."""

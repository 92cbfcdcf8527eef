"""acl-run --expected, with values that PyTorch and ONNX Runtime computed."""

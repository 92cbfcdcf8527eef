"""Boxes and masks, against NumPy decodings of the outputs of ONNX Runtime and LiteRT."""

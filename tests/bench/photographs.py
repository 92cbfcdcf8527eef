"""Time acl-run on a folder of photographs, beside Pillow with ONNX Runtime."""

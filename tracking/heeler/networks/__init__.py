"""Small learned networks, each made from the bytes of its ONNX file."""

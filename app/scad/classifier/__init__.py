"""The exported classifier: tokenizer, windows, batches and the ONNX Runtime session."""

"""Times language models beside ONNX Runtime GenAI and llama.cpp."""

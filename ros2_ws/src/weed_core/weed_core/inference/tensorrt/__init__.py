"""Running a model's graph as a TensorRT engine."""

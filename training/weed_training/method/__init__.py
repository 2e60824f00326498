"""What is minimised: supervision, distillation, and the few-shot paper's method."""

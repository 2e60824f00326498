"""Messages, and how frames travel between nodes."""

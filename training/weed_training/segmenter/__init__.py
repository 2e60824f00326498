"""Training the shipped network that outlines plants."""

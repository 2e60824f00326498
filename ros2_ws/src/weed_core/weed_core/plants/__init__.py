"""Finding plants in a frame, and showing what was found."""

"""Playing a recording to the nodes."""

"""Settings, their defaults, and the files that hold them."""

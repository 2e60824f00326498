"""The sub-commands that this package adds. Torch loads only when one runs."""

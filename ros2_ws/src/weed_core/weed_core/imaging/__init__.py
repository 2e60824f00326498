"""Frames and photos: reading, resizing and enhancing them."""

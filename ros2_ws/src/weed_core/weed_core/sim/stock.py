"""Stocking a simulated field with plants from photos."""

from weed_sim.stock import photo_stock

__all__ = ["photo_stock"]

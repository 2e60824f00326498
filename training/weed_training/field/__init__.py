"""Tuning the network that outlines plants to one field."""

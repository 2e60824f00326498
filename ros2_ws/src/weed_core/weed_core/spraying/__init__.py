"""Spot spraying: from the outlines of each frame to the pulses of each valve."""

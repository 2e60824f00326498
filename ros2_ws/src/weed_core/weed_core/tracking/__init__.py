"""Tracking plants from frame to frame."""

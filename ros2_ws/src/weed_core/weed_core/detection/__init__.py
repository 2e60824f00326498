"""Detecting plants in a frame, and showing the detections."""

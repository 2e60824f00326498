"""Measuring the lens and the mounting from photos of a board, and finding the robot in view."""

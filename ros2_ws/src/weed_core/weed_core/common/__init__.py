"""Errors, files, roles and labels, and other small things that every part uses."""

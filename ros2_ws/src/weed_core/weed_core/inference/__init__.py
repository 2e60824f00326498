"""Naming plants: the model file, its network and its head."""

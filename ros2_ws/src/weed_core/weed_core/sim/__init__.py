"""Simulated hardware and ground."""

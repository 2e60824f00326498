"""Drivers for the radios and the sensor board."""

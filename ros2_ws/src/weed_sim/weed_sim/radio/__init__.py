"""Simulated LoRa hardware, which runs beneath the real drivers."""

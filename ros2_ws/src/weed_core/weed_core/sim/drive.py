"""Writing a simulated drive as a bag."""

from weed_sim.drive import simulate_drive
from weed_sim.settings import DriveSettings

__all__ = ["DriveSettings", "simulate_drive"]

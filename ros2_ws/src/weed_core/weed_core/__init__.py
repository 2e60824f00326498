"""Robot-side logic of weedscout, as a plain library: imports neither rclpy nor torch."""

__version__ = "0.1.0"

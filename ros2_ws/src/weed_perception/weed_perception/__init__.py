"""Thin ROS 2 nodes over weed_core."""

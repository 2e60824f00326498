"""The weedscout command, and the work that it does beside the robot."""

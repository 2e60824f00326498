"""Starting the robot."""

"""The camera, where it sits on the robot, and the ground that it sees."""

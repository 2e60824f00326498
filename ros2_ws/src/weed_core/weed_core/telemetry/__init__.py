"""What the robot and the station say to each other by radio. docs/link.md describes it."""

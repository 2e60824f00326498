"""The server, login and styles that the robot's page and the station's share."""

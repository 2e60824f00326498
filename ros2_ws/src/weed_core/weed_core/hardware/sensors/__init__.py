"""The sensor board: its serial lines, and the port that they come through."""

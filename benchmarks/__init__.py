"""Speed, measured through each interface that users call. docs/speed.md has the method."""

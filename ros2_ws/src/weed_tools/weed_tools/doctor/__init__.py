"""The self-check: what would keep this robot from working, and how to mend it."""

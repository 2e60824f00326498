"""What every node runs on: its worker thread, watchdog and parameters."""

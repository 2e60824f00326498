"""The public names of the simulator, which lives in weed_sim. No robot code imports these."""

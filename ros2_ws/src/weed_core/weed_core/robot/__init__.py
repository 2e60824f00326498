"""The robot's parts put together, as both the nodes and the tools need them."""

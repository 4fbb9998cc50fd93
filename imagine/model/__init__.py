"""The network, and the bundle that it is saved in."""

"""An agent's way to its world: logging, blocking and faults, and the servers in front of them."""

"""The lead's own systems as a world. Only a taskset that has a `world:` imports this."""

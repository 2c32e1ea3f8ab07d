"""A world that is a class of the user's own."""

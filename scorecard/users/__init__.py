"""The users of conversations, and the turns that they take with an agent."""

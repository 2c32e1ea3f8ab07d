"""The model client that agents, simulated users and graders share, and the HTTP requests beneath it."""

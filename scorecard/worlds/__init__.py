"""Systems that a trial resets, acts on and takes snapshots of."""

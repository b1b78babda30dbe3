"""Edit the strings of a catalog or text document in place, leaving every other byte unchanged."""

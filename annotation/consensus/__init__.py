"""Final labels from the answers of several people."""

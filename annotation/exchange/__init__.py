"""Books in, labels out, and backups."""

"""Projects, their settings, and labels in their stored form."""

"""What a labelling project is set up with: taxonomy, guidelines and settings."""

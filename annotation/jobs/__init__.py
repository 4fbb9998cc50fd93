"""Work that needs the model and runs in another process: retraining, suggestions, and checking labels."""

"""Training the gated model, and retraining it."""

"""The labelling work as a library: the store, people, the queue, agreement, consensus and retraining."""

"""What running a model needs. Training uses the same code, and none of it imports torch."""

"""What makes this package pass for Keras: its names, and stand-ins for its classes."""

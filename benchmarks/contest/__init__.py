"""Our training against stock Keras and PyTorch, each in a process of its own."""

"""Rebuilds, in Keras 3, the models that Keras 2 saved."""

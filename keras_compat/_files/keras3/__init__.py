"""Rebuilds the models that any release of Keras 3 saved."""

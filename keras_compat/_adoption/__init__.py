"""Adoption: giving a Keras model or layer our methods, in place."""

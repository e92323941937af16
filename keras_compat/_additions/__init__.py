"""The layers and ops that Keras lacks."""

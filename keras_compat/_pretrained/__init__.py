"""Published models, built again from stock Keras layers."""

"""From a table's columns to a model's inputs, and the layers that make one vector of those."""

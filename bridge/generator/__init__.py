"""Generates the C# API from the committed manifest, which `update` extends from Keras."""

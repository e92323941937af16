"""From the graph that Keras traced to the form that runs it. No Python of the model runs here."""

"""CSV files: their layout, their cells, and the table that they hold."""

"""Arrays and streams, behind the one protocol that feeds the loop."""

"""Calls that serve every subject: start and end, settings, errors and conversions."""

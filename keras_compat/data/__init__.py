"""Readers for data files."""

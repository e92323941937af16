"""Finds .NET, builds with it, and checks the set-up."""

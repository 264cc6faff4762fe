"""Invented shops, served on loopback for the demo and the tests."""

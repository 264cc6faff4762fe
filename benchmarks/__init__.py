"""Measurements of speed and memory. They need Linux, and send nothing beyond loopback."""

"""The admin's background tasks."""

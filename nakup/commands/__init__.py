"""One module for each `nakup` command; each names its entry point `command`."""

"""Rule files: their model, loader and selectors, and the bundled platform rules."""

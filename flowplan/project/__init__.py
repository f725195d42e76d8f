"""Root, paths, settings, journals, locks and errors."""

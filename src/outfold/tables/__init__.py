"""Users' files in, typed tables out, and predictions back to files."""

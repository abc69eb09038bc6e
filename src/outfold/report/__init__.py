"""Self-contained HTML pages and text summaries of results."""

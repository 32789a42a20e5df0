"""Reports and traces as text and as HTML. The HTML has no script, and loads nothing."""

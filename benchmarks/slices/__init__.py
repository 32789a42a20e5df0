"""Times slice statements and plain range loops beside their peers."""

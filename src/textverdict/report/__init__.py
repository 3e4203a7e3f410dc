"""Results as terminal tables and as pages."""

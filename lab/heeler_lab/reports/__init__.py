"""Results as web pages and annotated video."""

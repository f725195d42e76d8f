"""Features and the documents that describe them."""

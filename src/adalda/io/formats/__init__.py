"""One module for each format that has a structure of its own."""

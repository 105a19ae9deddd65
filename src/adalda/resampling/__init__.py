"""Folds, the schemes that hold samples out, and the one runner of many fits."""

"""The methods, as functions from moments or stored data to a linear rule."""

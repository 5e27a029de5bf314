"""Commands that put photos into words."""

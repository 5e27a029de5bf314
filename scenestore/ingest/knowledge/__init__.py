"""Files of facts -> edges between concepts."""

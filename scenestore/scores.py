"""What a score means. It stands apart from ``scene.py`` so that the commands' defaults need no pydantic."""

# A score from here up means "more likely than not": what is drawn, and what search lists by default.
LIKELY = 0.5

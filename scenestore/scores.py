"""What a score means. It stands apart from ``scene.py`` so that the commands' defaults need no pydantic."""

# A score from here up means "more likely than not": what is drawn, and what search lists by default.
LIKELY = 0.5
# What a search by layout lists by default: about one of two things in its place, or both roughly so.
ARRANGED_ALIKE = 0.3

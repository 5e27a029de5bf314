"""Commands that correct scenes."""

"""Commands that train and measure the chooser."""

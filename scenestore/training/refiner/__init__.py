"""Train the ``refiner`` network, and measure it and the pictures that it blends."""

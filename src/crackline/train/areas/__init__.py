"""Training the network that finds leakage and spalling."""

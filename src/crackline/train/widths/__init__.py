"""Training the network that reads widths."""

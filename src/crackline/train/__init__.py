"""Training, which needs torch. `loop` trains every network: the two here, and the two in `papers`."""

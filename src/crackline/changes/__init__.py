"""What changed between two visits. Both pictures are read again, at the same places and at one sharpness."""

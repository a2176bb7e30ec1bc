"""A picture that is too large to hold, and is read in windows."""

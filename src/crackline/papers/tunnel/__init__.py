"""The tunnel paper: boxes from a detector, and a threshold predicted from grey levels."""

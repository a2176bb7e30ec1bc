"""The stereo paper: a screening classifier, and its own ways to a depth and a width."""

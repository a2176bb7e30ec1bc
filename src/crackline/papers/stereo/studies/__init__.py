"""The stereo paper's experiments."""

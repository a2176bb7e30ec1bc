"""Close-ups of one stretch of crack and all that may be mistaken for its opening, with the truth at every point."""

from crackline.synth.close_up.scene import CloseUp, close_up

__all__ = ["CloseUp", "close_up"]

"""Overlapping photos as one scene. Each has been inspected alone; here they are placed, scaled and put together."""

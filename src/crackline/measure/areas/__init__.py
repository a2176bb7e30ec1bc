"""Patches such as leakage: from a finder's labels to outlines, and from the outlines of several views to one."""

"""The stereo paper's screening classifier (its section 2.2): does this patch hold a crack?"""

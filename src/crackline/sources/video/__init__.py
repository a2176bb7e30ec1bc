"""A video as one stitched wall: track, choose keyframes, place them, and stitch."""

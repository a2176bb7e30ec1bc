"""Training the tunnel paper's Faster R-CNN."""

"""The pipeline in bounded memory: find in windows, trace all of it as one graph, and measure window by window."""

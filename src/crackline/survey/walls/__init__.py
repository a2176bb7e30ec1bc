"""After each input has been inspected alone: which of them overlap, and the walls that those make."""

"""A wall's cracks from those of its photos: each line once, and each width from the photo that shows it best."""

"""`crackline app`: a whole job in the browser, from the photos to the report."""

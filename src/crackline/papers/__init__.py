"""The two papers' own methods and studies. The main path imports none of it."""

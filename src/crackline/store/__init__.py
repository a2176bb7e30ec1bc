"""Result folders, their versions and migrations."""

"""One module for each command, with a function named `command`. A group's module lists its own in `COMMANDS`."""

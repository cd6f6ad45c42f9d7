"""One module for each command, which is loaded only when that command is asked for."""

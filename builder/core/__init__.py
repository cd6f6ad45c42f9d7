"""Constants, errors and primitives that every other package uses. Standard library only."""

"""What a build reads from outside: dependency kinds and their current states. Standard library only."""

"""The `impasto` command: argument parsing and printing only."""

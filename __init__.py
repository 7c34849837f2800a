"""Impasto turns portrait paintings into human-like, ordered brush strokes."""

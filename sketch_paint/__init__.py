"""Any artwork as ordered vector strokes: a line sketch, then colour (Sketch & Paint, Algorithm 1)."""

"""Portrait -> surface normals and their local variance.

Normals are float32 [h, w, 3] unit vectors: x to the right, y up, z toward the viewer.
"""

from .field import decode_normals, encode_normals, local_variance

__all__ = ["decode_normals", "encode_normals", "local_variance"]

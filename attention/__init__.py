"""Portrait -> a vision transformer's last-layer attention."""

from .models import Dino, HubTransformer, TimmTransformer
from .transformer import Patches, Transformer

__all__ = ["Dino", "HubTransformer", "Patches", "TimmTransformer", "Transformer"]

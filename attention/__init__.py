"""Portrait -> a vision transformer's last-layer attention, and its patch features."""

from .transformer import HubTransformer, Patches, TimmTransformer, Transformer

__all__ = ["HubTransformer", "Patches", "TimmTransformer", "Transformer"]

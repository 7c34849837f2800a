"""The sRGB transfer curve, for tensors and arrays alike."""

from typing import Any, TypeVar

Values = TypeVar("Values", bound=Any)

COLOR_SPACES = ("srgb", "linear")


def to_linear(srgb: Values) -> Values:
    curve = ((srgb.clip(min=0.04045) + 0.055) / 1.055) ** 2.4
    return (srgb <= 0.04045) * (srgb / 12.92) + (srgb > 0.04045) * curve


def to_srgb(linear: Values) -> Values:
    curve = 1.055 * linear.clip(min=0.0031308) ** (1 / 2.4) - 0.055
    return (linear <= 0.0031308) * (linear * 12.92) + (linear > 0.0031308) * curve

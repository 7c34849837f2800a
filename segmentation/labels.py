"""The 15 regions, in the order they are painted. Left and right are the sitter's."""

from enum import IntEnum


class Label(IntEnum):
    BACKGROUND = 0
    CLOTHING = 1
    HAT = 2
    HAIR = 3
    NECK = 4
    FACE = 5
    LEFT_EAR = 6
    RIGHT_EAR = 7
    NOSE = 8
    MOUTH = 9
    EYEBROWS = 10
    LEFT_EYE = 11
    RIGHT_EYE = 12
    LEFT_IRIS = 13
    RIGHT_IRIS = 14


LABELS = tuple(label.name.lower() for label in Label)

PALETTE = (
    (58, 66, 84),
    (64, 128, 214),
    (168, 84, 214),
    (240, 160, 40),
    (52, 178, 122),
    (246, 204, 176),
    (255, 84, 160),
    (60, 222, 232),
    (226, 124, 92),
    (206, 32, 56),
    (112, 72, 40),
    (255, 236, 120),
    (176, 250, 160),
    (150, 110, 0),
    (0, 110, 50),
)

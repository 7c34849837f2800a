"""A portrait and its guide maps as one picture."""

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from ..normals import encode_normals
from ..segmentation import LABELS, PALETTE
from .guide_maps import GuideMaps

TINT = 0.5
GAP, LINE = 8, 26  # pixels
PAPER, INK = (250, 249, 246), (40, 40, 44)


def tinted_regions(target: np.ndarray, regions: np.ndarray) -> np.ndarray:
    """The target under its labels' colours, with their borders drawn solid."""
    colors = np.array(PALETTE, np.uint8)[regions]
    border = regions > cv2.erode(regions, np.ones((3, 3), np.uint8))
    return np.where(border[..., None], colors, cv2.addWeighted(colors, TINT, target, 1 - TINT, 0))


def guide_picture(target: np.ndarray, maps: GuideMaps) -> Image.Image:
    """The portrait, regions, normals and attention in a row, over a key to the regions present."""
    height, width = target.shape[:2]
    attention = cv2.resize(np.rint(255 * maps.attention).astype(np.uint8), (width, height))
    heat = cv2.cvtColor(cv2.applyColorMap(attention, cv2.COLORMAP_INFERNO), cv2.COLOR_BGR2RGB)
    panels = {
        "portrait": target,
        "regions": tinted_regions(target, maps.regions),
        "normals": cv2.resize(encode_normals(maps.normals), (width, height)),
        "attention": cv2.addWeighted(heat, 0.7, target, 0.3, 0),
    }
    font = ImageFont.load_default(15)
    step, entry = max(width, 72) + GAP, 125  # wide enough for a title, and for a name in the key
    columns, present = len(panels) * step // entry, np.unique(maps.regions).tolist()
    key_top = LINE + height + GAP
    size = (len(panels) * step + GAP, key_top + LINE * -(-len(present) // columns))
    picture = Image.new("RGB", size, PAPER)
    draw = ImageDraw.Draw(picture)
    for index, (title, panel) in enumerate(panels.items()):
        draw.text((GAP + index * step, LINE / 2), title, INK, font, "lm")
        picture.paste(Image.fromarray(panel), (GAP + index * step, LINE))
    for index, label in enumerate(present):
        x, y = GAP + index % columns * entry, key_top + index // columns * LINE
        draw.rectangle((x, y, x + 16, y + 16), PALETTE[label])
        draw.text((x + 22, y + 8), LABELS[label], INK, font, "lm")
    return picture

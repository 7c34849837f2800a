"""Pictures that are drawings already: telling them from paintings, and copying them with a pen."""

from collections.abc import Sequence

import cv2
import numpy as np
from scipy.sparse import csr_array

from .centrelines import pen_lines
from .easel import Easel
from .strokes import RGB, WIDTH, Artwork, Strokes

_SIDE = 256  # at which a picture is judged
_BROADEST_LINE = 1 / 28  # of the longer side
_DARKEST_PAPER = 55  # CIELAB lightness
_PAPER_SHARE = 0.87  # of the picture, once its lines are closed over
_SHADE, _TINT = 22, 10  # how far paper may stray from its usual colour, in CIELAB lightness and chroma
_VIVID, _VIVID_SHARE = 25, 0.005  # this much of the picture in patches of such a chroma is paint
_FAINTEST = 9  # grey levels of ink that count
_LEEWAY = 0.15  # of the contrast at an edge that is drawn
_PASSES = (0.5, 0.5, 0.3, 0.15)  # each inks what lacks this share of the darkest ink


def paper_color(image: np.ndarray) -> tuple[float, ...]:
    """The usual colour of the lighter pixels."""
    pixels = _reduced(image).reshape(-1, 3)
    lightness = pixels.sum(axis=1)
    return tuple((np.median(pixels[lightness >= np.quantile(lightness, 0.3)], axis=0).round() / 255).tolist())


def is_drawing(image: np.ndarray) -> bool:
    """Whether a uint8 [H,W,3] picture is thin dark marks on light paper of one colour."""
    lab = cv2.cvtColor(_closed(_reduced(image)).astype(np.float32) / 255, cv2.COLOR_RGB2Lab).reshape(-1, 3)
    paper = np.median(lab, axis=0)
    shade, tint = np.abs(lab[:, 0] - paper[0]), np.hypot(*(lab[:, 1:] - paper[1:]).T)
    bare = np.mean((shade < _SHADE) & (tint < _TINT))
    return bool(paper[0] >= _DARKEST_PAPER and bare >= _PAPER_SHARE and np.mean(tint > _VIVID) < _VIVID_SHARE)


def copy_drawing(image: np.ndarray, paper: Sequence[float]) -> Strokes:
    """Pen lines in the drawing's own colours. Each pass adds the ink that the ones before have missed."""
    height, width, _ = image.shape
    grey = _grey(image)
    # Stains and shadows on the sheet are no ink, but a broad dark area is.
    blank = 255 * _grey(np.array([[paper]], np.float32)).item()
    sheet = np.clip(cv2.blur(_closed(grey), (9, 9)), 0.85 * blank, blank)
    wanted = sheet - grey
    marks = wanted[wanted > _FAINTEST]
    strokes, missing = Strokes.of(np.empty(0), []), wanted
    if not len(marks):
        return strokes
    darkest = float(np.quantile(marks, 0.9))
    for share in _PASSES:
        lines = pen_lines(missing, max(share * darkest, _FAINTEST), shortest=3)
        # Fainter lines go under the darker ones that are there.
        strokes = Strokes.stack([lines.having(WIDTH, np.maximum(lines.paths[:, WIDTH], 1)), strokes])
        artwork = Artwork(strokes=strokes, width=width, height=height, background=paper)
        strokes, canvas = _match_colors(artwork, image)
        # With leeway at edges, so that a line which is a fraction of a pixel off is not drawn again.
        laid = _grey(canvas)
        edges = cv2.morphologyEx(laid, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
        missing = cv2.GaussianBlur(wanted - (blank - laid) - _LEEWAY * edges, (0, 0), 0.7)
    return strokes


def _match_colors(artwork: Artwork, image: np.ndarray) -> tuple[Strokes, np.ndarray]:
    """The strokes in the colours that bring their canvas closest to `image`, and that canvas."""
    stroke, pixel, share = Easel(artwork).weights()
    paper = np.array(artwork.background, np.float32)
    weights = csr_array((share, (pixel, stroke)), (artwork.height * artwork.width, len(artwork)))
    wanted = weights.T @ (image.reshape(-1, 3) / np.float32(255) - paper)
    overlaps = weights.T @ weights
    areas = overlaps.sum(axis=1).reshape(-1, 1) + 1e-6
    ink = np.zeros((len(artwork), 3), np.float32)
    for _ in range(4):  # damped Jacobi steps of least squares; few strokes share a pixel
        ink = np.clip(ink + (wanted - overlaps @ ink) / areas, -paper, 1 - paper)
    canvas = (255 * (paper + weights @ ink)).astype(np.float32).reshape(image.shape)
    return artwork.strokes.having(RGB, np.round(255 * (paper + ink)) / 255), canvas


def _grey(image: np.ndarray) -> np.ndarray:
    return cv2.cvtColor(image, cv2.COLOR_RGB2GRAY).astype(np.float32)


def _reduced(image: np.ndarray) -> np.ndarray:
    stride = -(-max(image.shape[:2]) // (2 * _SIDE))
    return np.ascontiguousarray(image[::stride, ::stride])


def _closed(image: np.ndarray) -> np.ndarray:
    """Without its dark lines."""
    side = 2 * round(max(image.shape[:2]) * _BROADEST_LINE / 2) + 1
    return cv2.morphologyEx(image, cv2.MORPH_CLOSE, np.ones((side, side), np.uint8))

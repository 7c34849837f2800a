"""PSNR and SSIM of 8-bit pictures, whole and under a mask, in one pass each.

They equal scikit-image's with its defaults, whose SSIM alone would cost half of a fast fit.
"""

import math

import numpy as np

from ..renderer.jit import compiled

MAX_PSNR = 100.0  # stands for a perfect match, since JSON has no infinity
WINDOW = 7

Scores = tuple[float | None, float | None]  # whole, and under the mask; None with no pixel to judge


def psnr(image: np.ndarray, target: np.ndarray, mask: np.ndarray) -> Scores:
    """Two uint8 [H,W,3] pictures and a bool [H,W] mask."""

    def decibels(error: int, pixels: int) -> float | None:
        if not pixels:
            return None
        return min(10 * math.log10(255**2 * 3 * pixels / error), MAX_PSNR) if error else MAX_PSNR

    whole, masked = _squared_errors(image.ravel(), target.ravel(), mask.ravel())
    return decibels(whole, mask.size), decibels(masked, int(np.count_nonzero(mask)))


def ssim(image: np.ndarray, target: np.ndarray, mask: np.ndarray) -> Scores:
    """Means of the SSIM map, leaving out the border that a 7×7 window overhangs."""
    if min(mask.shape) < WINDOW:
        return None, None
    rows = (np.ascontiguousarray(picture).reshape(len(mask), -1) for picture in (image, target))
    similarity, edge = _ssim_map(*rows), WINDOW // 2
    masked = similarity[mask[edge:-edge, edge:-edge]]
    return float(similarity.mean(dtype=float)), float(masked.mean(dtype=float)) if masked.size else None


@compiled
def _squared_errors(image: np.ndarray, target: np.ndarray, mask: np.ndarray) -> tuple[int, int]:
    whole = masked = 0
    for pixel in range(len(mask)):
        error = 0
        for channel in range(3):
            at = np.uint64(3 * pixel + channel)
            difference = int(np.int64(image[at]) - np.int64(target[at]))
            error += difference * difference
        whole += error
        masked += error * mask[pixel]
    return whole, masked


@compiled
def _slide(sums: np.ndarray, x: np.ndarray, y: np.ndarray, sign: int) -> None:
    for i in range(len(x)):
        a, b = np.int32(x[i]), np.int32(y[i])
        sums[0, i] += sign * a
        sums[1, i] += sign * b
        sums[2, i] += sign * (a * a + b * b)
        sums[3, i] += sign * a * b


@compiled
def _ssim_map(image: np.ndarray, target: np.ndarray) -> np.ndarray:
    """[H,3W] rows -> [H-6,W-6], averaged over the channels. Window sums are exact integers."""
    height, length = image.shape
    inner, n = length - 3 * (WINDOW - 1), WINDOW * WINDOW
    columns, windows = np.zeros((4, length), np.int32), np.empty((4, inner), np.int32)
    line, result = np.empty(inner, np.float32), np.empty((height - WINDOW + 1, inner // 3), np.float32)
    c1, c2 = np.float32((0.01 * 255 * n) ** 2), np.float32((0.03 * 255) ** 2 * n * (n - 1))
    for row in range(height):
        _slide(columns, image[row], target[row], 1)
        if row < WINDOW - 1:
            continue
        for moment in range(4):
            source, sums = columns[moment], windows[moment]
            for i in range(inner):
                total = 0
                for offset in range(WINDOW):
                    total += source[i + 3 * offset]
                sums[i] = total
        for i in range(inner):
            x, y = windows[0, i], windows[1, i]
            product, squares = np.int32(2 * x * y), np.int32(x * x + y * y)
            covariance = np.float32(np.int32(2 * n * windows[3, i] - product))
            variances = np.float32(np.int32(n * windows[2, i] - squares))
            line[i] = (
                (np.float32(product) + c1)
                * (covariance + c2)
                / ((np.float32(squares) + c1) * (variances + c2))
            )
        top = row - WINDOW + 1
        for i in range(inner // 3):
            result[top, i] = (line[3 * i] + line[3 * i + 1] + line[3 * i + 2]) / np.float32(3)
        _slide(columns, image[top], target[top], -1)
    return result

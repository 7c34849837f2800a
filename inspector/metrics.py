"""How each metric is named and read wherever it is shown."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Metric:
    title: str
    meaning: str = ""
    unit: str = ""
    digits: int = 3
    higher_is_better: bool = True
    of_order: bool = False  # else it measures fidelity


METRICS = {
    "psnr": Metric("PSNR", "The last canvas against the target", "dB", 1),
    "ssim": Metric("SSIM", "The last canvas against the target"),
    "face_psnr": Metric("Face PSNR", "On the face alone", "dB", 1),
    "face_ssim": Metric("Face SSIM", "On the face alone"),
    "in_region": Metric("In region", "Share of strokes centred in their own region", of_order=True),
    "size_order": Metric("Size order", "−1 is strictly large to small", "", 2, False, True),
    "dead": Metric("Dead", "Share of strokes that leave no trace", "", 3, False, True),
    "off_color": Metric("Off-colour", "A stroke's colour against the target under it", "", 3, False, True),
    "travel": Metric("Travel", "Mean move between strokes, in canvas sides", "", 3, False, True),
    "sketch_strokes": Metric("Sketch strokes", "Strokes before any colour", "", 0, of_order=True),
    "clusters": Metric("Clusters", "Of both stages", "", 0, of_order=True),
    "psnr_10": Metric("PSNR at 10%", "After a tenth of the strokes", "dB", 1, of_order=True),
    "psnr_25": Metric("PSNR at 25%", "After a quarter of the strokes", "dB", 1, of_order=True),
    "psnr_50": Metric("PSNR at 50%", "After half of the strokes", "dB", 1, of_order=True),
    "face_psnr_25": Metric(
        "Face PSNR at 25%", "The face after a quarter of the strokes", "dB", 1, of_order=True
    ),
}


def metric(name: str) -> Metric:
    return METRICS.get(name) or Metric(name.replace("_", " ").capitalize())

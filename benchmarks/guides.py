"""What the open guides cost on a folder of portraits, and which regions they find.

    python benchmarks/guides.py FOLDER [--crop center] [--sheet overlays.png]

Times are CPU seconds of the whole process on one core, with the models loaded. Decoding is not counted.
"""

import argparse
import resource
import sys
import time
from pathlib import Path

import numpy as np
import torch
from PIL import Image, ImageOps

from impasto.pipeline.guide_picture import tinted_regions
from impasto.pipeline.guides import GuideModels
from impasto.pipeline.locations import is_image
from impasto.pipeline.portrait import load_portrait
from impasto.pipeline.settings import PaintSettings
from impasto.segmentation import Label
from impasto.segmentation.face import Face

# The least area, in face sizes squared, that counts as finding a region.
REGIONS = {
    "hair": ([Label.HAIR], 0.02),
    "neck": ([Label.NECK], 0.02),
    "hat": ([Label.HAT], 0.05),
    "ears": ([Label.LEFT_EAR, Label.RIGHT_EAR], 0.008),
}
TILE, COLUMNS = 192, 8


class TimedModels(GuideModels):
    face_seconds = 0.0

    def find_faces(self, image: np.ndarray) -> list[Face]:
        start = time.process_time()
        faces = super().find_faces(image)
        self.face_seconds = time.process_time() - start
        return faces


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--crop", choices=("face", "center", "none"), default="face")
    parser.add_argument("--sheet", type=Path, help="write a contact sheet of the regions here")
    args = parser.parse_args()
    paths = sorted(path for path in args.folder.glob("*") if is_image(path.name))
    if not paths:
        parser.error(f"no images in {args.folder}")

    torch.set_num_threads(1)
    settings = PaintSettings(crop=args.crop, no_face="paint")
    models = TimedModels(settings)
    sheet = Image.new("RGB", (COLUMNS * TILE, -(-len(paths) // COLUMNS) * TILE)) if args.sheet else None
    seconds, areas = [], []
    for index, path in enumerate([paths[0], *paths], -1):  # the first pass warms up
        portrait = load_portrait(path, settings, models)
        start = time.process_time()
        (maps,) = models.estimate([portrait.target], [portrait.faces])
        if index < 0:
            continue
        seconds.append((models.face_seconds, time.process_time() - start))
        if portrait.faces:
            areas.append(
                np.bincount(maps.regions.ravel(), minlength=len(Label)) / portrait.faces[0].size ** 2
            )
        if sheet:
            tile = ImageOps.pad(Image.fromarray(tinted_regions(portrait.target, maps.regions)), (TILE, TILE))
            sheet.paste(tile, (index % COLUMNS * TILE, index // COLUMNS * TILE))

    print(f"{len(paths)} images, --crop {args.crop}; a face found in {len(areas)}")
    for name, (labels, least) in REGIONS.items():
        print(f"  {name:<5} in {sum(area[labels].sum() > least for area in areas) / len(paths):.0%}")
    (faces, estimate), total = np.mean(seconds, 0), np.sum(seconds, 1)
    print(f"CPU-s an image: {total.mean():.3f} (faces {faces:.3f}, maps {estimate:.3f})")
    print(f"  median {np.median(total):.3f}, slowest {total.max():.3f}")
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    print(f"Peak memory: {peak:.0f} MB")
    if sheet:
        sheet.save(args.sheet)


if __name__ == "__main__":
    main()

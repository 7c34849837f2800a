"""What hair, a hat, an ear or a neck looks like to DINO, learnt at start-up from two photographs.

DINO's features carry over so well from photographs to paint that one example of each is enough. Both
photographs are in the public domain and ship inside dependencies, so no weights are needed for this.
"""

from collections.abc import Callable
from importlib.resources import files

import numpy as np
from PIL import Image

Describe = Callable[[list[np.ndarray]], list[np.ndarray]]  # images -> unit features [rows, columns, C] each

LETTERS = "bcthnfe"  # background, clothing, hat, hair, neck, face, ear

# Package, file, the head's square, and its 14x14 patches (model-labelled; a dot is a mixed patch).
PHOTOGRAPHS = (
    (
        "matplotlib",
        "mpl-data/sample_data/grace_hopper.jpg",
        (15, 0, 507, 492),
        """
        bbbbb....bbbbb
        bbbb.tttt.bbbb
        bbbbtttttt.bbb
        bbb.tttttt.bbb
        bbbb.ffff..bbb
        bbb..ffff..bbb
        bbb.effffe.bbb
        bbbb.ffff.bbbb
        bbbb..ff..bbbb
        bbb...nnn..bbb
        b..cccnncccc.b
        .ccccc..cccccc
        .ccccccccccccc
        .ccccccccccccc""",
    ),
    (
        "skimage",
        "data/astronaut.png",
        (93, 0, 359, 266),
        """
        bbbbbb...bbbbb
        bbbb..hhh.bbbb
        bbb.hhhhhh.bbb
        bbbhhhhhhhhbbb
        bbbh.....hhbbb
        bbb..ffff.hbbb
        bbb..ffff..bbb
        bbb..ffff.bbbb
        bb...fff..bbbb
        b.ccc.nn..bbbb
        b.cccccccc.bbb
        cccccccccc..bb
        ccccccccccc..b
        cccccccccccc..""",
    ),
)


class Exemplars:
    def __init__(self, describe: Describe) -> None:
        self.describe = describe
        images, letters = [], []
        for package, name, box, patches in PHOTOGRAPHS:
            with files(package).joinpath(name).open("rb") as file:
                image = np.asarray(Image.open(file).convert("RGB").crop(box))
            grid = np.array([list(row) for row in patches.split()])
            images += [image, image[:, ::-1]]
            letters += [grid, grid[:, ::-1]]
        features, kinds = np.stack(describe(images)), np.stack(letters)
        means = np.stack([features[kinds == letter].mean(0) for letter in LETTERS])
        self.vectors = means / np.linalg.norm(means, axis=1, keepdims=True)  # [KINDS, C]

    def face_likeness(self, head: np.ndarray) -> float:
        """The cosine to a face of the middle of a square picture, framed like the photographs."""
        return float(self.describe([head])[0][5:9, 5:9].mean((0, 1)) @ self.vectors[LETTERS.index("f")])

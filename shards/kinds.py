"""The kinds of dataset, as dataset.json names them, and the members of each one's samples."""

STROKES, SKETCH_PAINT = "strokes", "sketch-paint"

MEMBERS = {
    STROKES: (
        "json",
        "strokes.npy",
        "labels.npy",
        "canvases",
        "target.png",
        "final.png",
        "regions.png",
        "normals.png",
        "attention.png",
    ),
    SKETCH_PAINT: (
        "json",
        "paths.npy",
        "segments.npy",
        "steps.npy",
        "strokes.svg",
        "canvases",
        "target.png",
        "final.png",
        "sketch.png",
    ),
}

"""Defaults that the command line and the nodes share. Imports nothing, so that --help is quick."""

# For photos of single plants. Frames get no species until a model is given.
DEFAULT_MODEL = "seedlings"
SEGMENTER = "plants"
BACKBONE = "backbone"
AUTO, TENSORRT, ONNXRUNTIME = BACKENDS = ("auto", "tensorrt", "onnxruntime")

# A plant whose box is smaller than this share of the frame is not reported.
MIN_PLANT_FRACTION = 0.0005
SENSITIVITY = 0.5
TILE_ROWS = 2
KEEP_MB = 50.0

"""Defaults that the command line and the nodes share. Imports nothing, so that --help is quick."""

DEFAULT_MODEL = "seedlings"
BACKBONE = "backbone"
AUTO, TENSORRT, ONNXRUNTIME = BACKENDS = ("auto", "tensorrt", "onnxruntime")

# A patch of green whose box is smaller than this share of the frame is not reported.
MIN_PLANT_FRACTION = 0.0005
TILE_ROWS = 2
KEEP_MB = 50.0

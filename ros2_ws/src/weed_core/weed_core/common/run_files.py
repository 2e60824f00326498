"""The names of what a run folder holds. docs/reference/run-folder.md describes each."""

RUN_FILE = "weedscout-run.json"
SURVEY_FILE = "survey.jsonl"
CAMERAS = "cameras"  # holds a folder for each extra camera, with its own of all that follows
DETECTIONS_FILE = "detections.jsonl"
PHOTO_TABLE_FILE = "photos.csv"
ANNOTATED, MASKS, FRAME_SAMPLES = "annotated", "masks", "frames"
PLANTS, SUSPECTED_PLANTS, SHEETS = "plants", "suspected", "contact-sheets"
# Below PLANTS: those that the model was not sure of, and a sample of each species that it was.
UNNAMED, UNCHECKED = "unnamed", "unchecked"

"""The run folder's format, and the samples that a run keeps."""

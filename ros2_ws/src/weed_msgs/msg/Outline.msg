# A polygon around a plant. A plant with loose leaves has several.

# As in Detection.
uint64 id

# The corners, in pixels from the image's top left corner.
int32[] x
int32[] y

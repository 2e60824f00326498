# One plant in one frame.

string CROP="crop"
string WEED="weed"
string SUSPECTED="suspected"
string UNKNOWN="unknown"

# No two detections of a run share it.
uint64 id

# The species, or UNKNOWN.
string label

# CROP, WEED, UNKNOWN, or SUSPECTED for a doubtful match to a watched species. Treat only WEED.
string role

# The probability of the label, from 0 to 1; 0 when the label is UNKNOWN.
float64 score

# The box, in pixels from the image's top left corner.
uint32 x
uint32 y
uint32 width
uint32 height

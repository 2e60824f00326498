# One plant in one frame.

string CROP="crop"
string WEED="weed"
string SUSPECTED="suspected"
string UNKNOWN="unknown"

# The plant's number, which it keeps from frame to frame.
uint64 id

# The species, or UNKNOWN.
string label

# CROP, WEED, UNKNOWN, or SUSPECTED for a doubtful match to a watched species. Treat only WEED.
string role

# The probability of the label, from 0 to 1; 0 when the label is UNKNOWN.
float64 score

# Whether the name is final.
bool settled

# The box, in pixels from the image's top left corner.
uint32 x
uint32 y
uint32 width
uint32 height

# The pixels that its leaves cover. Its outline is on weeds/outlines.
uint32 area

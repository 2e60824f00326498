# The plants of one frame. A frame without plants gives an empty list.

# The image's header.
std_msgs/Header header

uint32 image_width
uint32 image_height

# The part of the image that the mask leaves: x, y, width and height. All 0 without a mask.
uint32[4] window

Detection[] detections

# All vegetation, also specks and plants that are still coming into view.
Cover cover

# Whether the detections are tiles of the frame, and not plants.
bool tiles

# Whether the frame is a photo, unrelated to those before and after it.
bool photo

# Whether the picture is the same as the one before.
bool still

# Whether the network skipped this frame, and the last keyframe's plants were moved with the
# picture. Ground that has come into view since then has no detections yet, and cover is empty.
bool carried

# Why the frame does not show the ground: dark, overexposed, blurred, hazy, partly covered,
# too crowded or paused.
string fault

# The outlines of the plants in one frame's DetectionArray.

# The image's header.
std_msgs/Header header

Outline[] outlines

# The outlines of the plants in one keyframe's DetectionArray. A carried frame has none.

# The image's header.
std_msgs/Header header

Outline[] outlines

# The plants of one frame. A frame without plants gives an empty list.

# The image's header.
std_msgs/Header header

uint32 image_width
uint32 image_height

Detection[] detections

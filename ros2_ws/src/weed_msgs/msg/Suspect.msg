# A plant that may be of a watched species, for a person to look at. It is no target to treat.

# The image's header.
std_msgs/Header header

Detection detection

# The plant with some ground around it.
uint8[] jpeg

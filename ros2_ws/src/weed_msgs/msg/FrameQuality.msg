# How good one frame is. All measures run from 0 to 1.

# The image's header.
std_msgs/Header header

float32 brightness
float32 dark_fraction
float32 bright_fraction
float32 sharpness

bool shadowed
bool overexposed
bool blurred

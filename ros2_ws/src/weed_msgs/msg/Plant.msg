# A plant on the ground, published once. What is not known is NaN.

# The stamp of the image that it was measured in, and the odometry's frame.
std_msgs/Header header

# As in Detection. Treat only the role WEED.
uint64 id
string label
string role
float64 score

# Its middle, in metres in the header's frame.
float64 x
float64 y

# The same with the header, at a z of 0, for tf2 to transform.
geometry_msgs/PointStamped position

# Its width, in metres.
float64 size

# WGS 84 degrees, once the robot has driven far enough with a fix to know its heading.
float64 latitude
float64 longitude

# One standard deviation in metres: on the earth where there is a latitude, else around the robot.
float64 uncertainty

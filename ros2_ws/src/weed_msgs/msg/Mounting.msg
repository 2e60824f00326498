# Where the camera and the GNSS antenna sit. These are the camera node's parameters of these names.

# 0 is unknown.
float64 camera_height_m
float64 camera_forward_m
float64 camera_left_m
float64 camera_roll_deg
float64 camera_pitch_deg
float64 camera_yaw_deg
float64 antenna_forward_m
float64 antenna_left_m

# Why TF or a bag gives no mounting. Else empty.
string fault

# What the sprayer did since the last message, which comes twice a second.

# The odometry's frame.
std_msgs/Header header

# Whether the valves stayed closed, so that this is what would have been done.
bool dry_run

# Of one open nozzle; 0 is unknown.
float64 flow_l_min

# How long all nozzles together were open, and would have been in a blanket spray.
float64 open_s
float64 blanket_s

# The wetted ground: x and y of four corners for each patch, in metres.
float64[] patches

# The weeds that the nozzles have left behind. An outcome is "sprayed", or the reason why not.
uint64[] ids
string[] labels
string[] outcomes
float64[] x
float64[] y

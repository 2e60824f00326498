# When to switch each valve on, already allowing for its delays. One comes every 20 ms, and
# replaces the one before. Switch every valve off when none has come for 100 ms.

# Times count from its stamp.
std_msgs/Header header

# For each nozzle, whether its valve is on at the stamp. Enough for a slow robot.
bool[] on

# The pulses of the next 100 ms: an index of `on`, and when it is switched on and off, in seconds.
uint8[] nozzles
float32[] on_s
float32[] off_s

# What covers the ground in the image's window. It is empty for tiles.

# The kinds of ground in view, as in Detection. The first is bare ground, "soil" in both.
string[] labels
string[] roles

# The share of the cells that each kind has, from 0 to 1.
float32[] shares

# An even grid over the window, row by row. A cell is the index of the kind at its middle.
uint16 rows
uint16 columns
uint16[] cells

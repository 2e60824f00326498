# The mapper's answer to a RunRequest. It is sent again for each new run.

# The request's.
string session

# The run's.
string folder

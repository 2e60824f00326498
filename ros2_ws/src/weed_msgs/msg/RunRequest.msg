# A classifier asks the mapper where to save, at its first frame and when its model changes.

# New at each start of the classifier, since its ids then start anew.
string session

# Its parameter of this name.
string run_dir

# Its part of weedscout-run.json, as JSON.
string description

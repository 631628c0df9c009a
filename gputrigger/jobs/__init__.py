"""Running a trigger from files to files: in one process, per input, or on a cluster."""

"""The networks, one file per family. Every parameter's first axis is the member."""

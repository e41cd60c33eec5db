"""What recording does to a system, a file for each kind. Only unmixing changes its true graph.

Each function takes a generator and a System whose nodes have variance about 1, and gives another.
"""

"""The families of systems, a file for each.

Each `draw` takes a generator and a graph, and gives a System. One whose physics decides its graph
takes only the number of nodes from the graph that it is given.
"""

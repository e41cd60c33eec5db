"""How a fit is carried out: its parts, threads, devices and compiled code."""

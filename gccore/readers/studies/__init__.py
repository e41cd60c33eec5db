"""From folders and names to a design, and from that to a Study.

1. `folders` tells which of some files are recordings.
2. `roster` is the design: whose each recording is, and of which condition. It takes what the user
   says, then a table of `participants`, and then what the `file_names` suggest.
3. `gathering` reads the recordings in turn. A `collector` makes a Study of them, unless they are
   different channels over the same dates, which are joined `by_date`.

`listing` takes steps 1 and 2 for files and objects that are at hand. `design_table` takes them for
the page, which has only the files' names, and lets its user correct the design.
"""

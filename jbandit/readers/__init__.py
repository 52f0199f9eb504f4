"""From files, as people save them, to reward models and graphs.

A file is read only where one reading fits it. Otherwise the error lists the readings and names
the option that picks one. Whatever is skipped is counted, and reported with what was read.
"""

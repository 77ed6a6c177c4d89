"""Every call that compiles. Anything that is not listed here runs in Python.

Most entries are written in the Python that compiles. It is compiled anew for each list of types,
and a test on types or constants, such as `a.ndim == 1`, drops the other branch. Its annotations
name the usual types only.
"""

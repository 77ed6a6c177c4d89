"""Ordinary classes in, one loop of machine code out.

`analysis` reads code and state, `codegen` turns them into LLVM's language, `library` lists the
calls that it knows, and `runtime` caches and runs the result.

Compiled code never explains a fault. Whatever it cannot do exactly as Python would, it gives up
on, and the engine plays that round in Python, which either shows the real error or carries on.
"""

"""Bytecode and types in, LLVM's language out. Imported only when there is something to compile."""

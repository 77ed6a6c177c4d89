"""The code for arrays: views, indexing, fused expressions and loops over vector registers."""

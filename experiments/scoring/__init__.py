"""Who met which jam, how each warning turned out, and how sure the totals are. No cache and no workers."""

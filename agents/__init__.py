"""Who drives where, when and by which way."""

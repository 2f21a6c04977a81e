"""What every command stands on: the cache, child processes, and how errors are shown."""

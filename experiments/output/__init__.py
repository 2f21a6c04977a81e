"""What a run leaves: tables, the output folder, and the printed summary."""

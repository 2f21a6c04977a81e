"""What the commands do, stage by stage: a simulation, or a replay of real traces."""

"""What the car can work out: where it is, where it is going, and whether to warn."""

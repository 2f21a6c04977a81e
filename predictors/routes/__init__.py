"""What methods share to get from a driver's past to paths: places, trails and the route model."""

"""What nodes reach the world through."""

"""Many frequencies of one star, by iterative prewhitening."""

"""What a network is, apart from any engine that runs it."""

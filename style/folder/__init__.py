"""Many files in one run: finding them, naming their outputs, painting them, and carrying on after a stop."""

"""Files in, files out: choosing between a file, a folder and a clip, and carrying on after a stop."""

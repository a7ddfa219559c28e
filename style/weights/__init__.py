"""Where weights come from: the bundled styles, the user's library, and downloads."""

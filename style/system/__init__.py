"""The machine: files, threads, devices and optional packages."""

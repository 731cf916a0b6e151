"""Kill Tidegate's processes and restart its servers under load, then check what it kept."""

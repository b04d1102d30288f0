"""Regions, points and run keys: what will be measured, as pure functions of the config."""

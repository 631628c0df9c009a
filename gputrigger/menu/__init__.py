"""Trigger lines: their description, the language of their cuts, and their decisions."""

"""Tree models: one file format, importers and exporters."""

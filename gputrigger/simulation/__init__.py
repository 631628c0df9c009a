"""Toy events with the muon system's real geometry and occupancy."""

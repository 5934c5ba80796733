"""Running searches against a catalogue, with and without rules."""

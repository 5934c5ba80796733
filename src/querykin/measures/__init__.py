"""Integer arrays in, top-k lists out. Nothing here knows files, text or an engine."""

"""Query measures that look one step away: at shared resources, or at what was typed next."""

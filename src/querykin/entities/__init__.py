"""The things that queries name: where their list comes from, and which query names which."""

"""Builds the static site from the working tree. Needs Node; an installed webmoe does not."""

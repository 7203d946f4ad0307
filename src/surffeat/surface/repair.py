"""The one repair step that all kinds share."""

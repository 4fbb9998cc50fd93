"""The thin outside of IMAGINE: the command line, the HTTP API and the pages."""

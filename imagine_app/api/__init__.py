"""The HTTP routes. Each loads, checks the role, calls one library function and answers."""

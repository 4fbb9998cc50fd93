"""Starts the web app; the same as `imagine serve`."""

from imagine_app.cli.serve import serve

if __name__ == "__main__":
    serve()

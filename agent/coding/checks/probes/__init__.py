"""Code that runs inside the project's own interpreter: standard library only, and valid from Python 3.8."""

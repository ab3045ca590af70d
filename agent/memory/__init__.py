"""What Journeyman remembers, within a session and between runs."""

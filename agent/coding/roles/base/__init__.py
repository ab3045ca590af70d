"""What the roles are built on, and what they share."""

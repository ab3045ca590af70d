"""A ticket-triage service, a stand-in for its payment provider, and its tests."""

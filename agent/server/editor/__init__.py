"""What an editor's extension draws. Every word and rule of its view comes from here."""

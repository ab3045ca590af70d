"""What a message at the prompt wants, decided by the model with the conversation in view."""

"""From a task, its inputs and what is remembered to a valid workflow that the user has approved."""

"""Tables, results, prose and metrics as series of facts."""

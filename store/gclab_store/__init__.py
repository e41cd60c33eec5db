"""What the API and the workers share: tables, the job state machine, files and the broker."""

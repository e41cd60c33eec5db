"""The Celery worker: it takes parts as tasks, holds their leases, and runs them in a child."""

"""The Celery worker: it claims parts, holds their leases, and runs them in a child."""

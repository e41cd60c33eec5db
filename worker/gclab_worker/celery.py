"""The service's broker, for Celery's own tools: `celery -A gclab_worker inspect active`."""

from gclab_store.broker import celery_for
from gclab_store.config import load_config

app = celery_for(load_config())

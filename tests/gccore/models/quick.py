"""Settings that make any model's fit quick."""

from gccore.models.catalog import MODELS


def quick(model, **settings):
    """The model, with those of the settings that it has. `auto` has none of a network's."""
    return {"model": model} | {k: v for k, v in settings.items() if k in MODELS[model].settings}

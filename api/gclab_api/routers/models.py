"""The models that a job may ask for."""

from fastapi import APIRouter
from pydantic import BaseModel

from gccore.procedures.catalog import DEFAULT_MODEL, MODELS
from gccore.settings.settings import Settings
from gclab_api.context import Page
from gclab_api.route import Route

router = APIRouter(prefix="/models", tags=["models"], route_class=Route)


class ModelOut(BaseModel):
    name: str
    description: str
    default: bool
    settings: list[str]  # those that it takes


@router.get("")
def list_models() -> Page[ModelOut]:
    return Page(
        items=[
            ModelOut(
                name=name,
                description=spec.description,
                default=name == DEFAULT_MODEL,
                settings=[*filter(spec.has, Settings.model_fields)],
            )
            for name, spec in MODELS.items()
        ]
    )

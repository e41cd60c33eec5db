"""The models that a job may ask for, and the measures that a result may hold."""

from fastapi import APIRouter
from pydantic import BaseModel, Field

from gccore import Settings
from gccore.analysis import DEFAULT_MODEL, MODELS
from gccore.report import MEASURES
from gclab_api.context import Page
from gclab_api.route import Route

router = APIRouter(tags=["models"], route_class=Route)


class ModelOut(BaseModel):
    name: str
    description: str
    default: bool
    settings: list[str]  # those that it takes


class MeasureOut(BaseModel):
    name: str = Field(description="Its key in a graph")
    description: str
    axes: list[str]
    kind: str = Field(description="Of one value: float, int or bool")
    labels: list[str] = Field(description="If it has any, a value is a place among them, from 0")
    edge_key: str | None = Field(description="Its key in each edge, if it has one")
    heading: str | None = Field(description="Of its column, in a table of edges")


@router.get("/models")
def list_models() -> Page[ModelOut]:
    return Page(
        items=[
            ModelOut(
                name=name,
                description=model.description,
                default=name == DEFAULT_MODEL,
                settings=[
                    setting for setting in Settings.model_fields if setting in model.settings
                ],
            )
            for name, model in MODELS.items()
        ]
    )


@router.get("/measures")
def list_measures() -> Page[MeasureOut]:
    return Page(
        items=[
            MeasureOut(
                name=name,
                description=measure.description,
                axes=list(measure.axes),
                kind=measure.kind.__name__,
                labels=list(measure.labels),
                edge_key=measure.column.key if measure.column else None,
                heading=measure.column.heading if measure.column else None,
            )
            for name, measure in MEASURES.items()
        ]
    )

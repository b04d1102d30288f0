"""A dataset's `inputs` and `outputs`: the tensors that a row becomes, and those that must come back."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from paretopack.config.types import Block, Number, Positive, Signed, Text, Whole, any_case

Datatype = Literal[
    "BOOL", "INT8", "INT16", "INT32", "INT64", "UINT8", "UINT16", "UINT32", "UINT64", "FP16", "FP32", "FP64", "BYTES"
]
_OF_PIXELS = ("FP16", "FP32", "FP64", "UINT8", "BYTES")
Side = Annotated[Positive, Field(le=8192)]
Shape = Annotated[list[Annotated[Whole, Field(ge=-1)]], Field(max_length=8)]
Divisor = Annotated[Number, Field(gt=0)]


def _size(value: Any) -> Any:
    if isinstance(value, str) and "x" in value.lower():
        return value.lower().split("x")
    return value if isinstance(value, list | tuple) else (value, value)


def _datatype(value: Any) -> Any:
    """Triton's own config writes TYPE_FP32 and TYPE_STRING."""
    return value.upper().removeprefix("TYPE_").replace("STRING", "BYTES") if isinstance(value, str) else value


def _outputs(value: Any) -> Any:
    names = [value] if isinstance(value, str) else value
    return dict.fromkeys(names) if isinstance(names, list) and all(isinstance(one, str) for one in names) else value


class Input(Block):
    """One tensor of each request."""

    column: Text | None = Field(None, description="Numbers, lists of them or texts. Absent: the tensor's name.")
    image: Text | None = Field(None, description="In place of `column`: a column of images, as file names or bytes.")
    datatype: Annotated[Datatype, BeforeValidator(_datatype)] = Field(
        description="KServe's name, such as `INT64` or `FP32`. With `BYTES`, an image is sent as its file."
    )
    shape: Shape | None = Field(None, description="One length may be -1. Absent: a batch of 1, and the cell's shape.")
    folder: Text | None = Field(None, description="Where the images are, from the dataset's own folder.")
    size: Annotated[tuple[Side, Side], BeforeValidator(_size, json_schema_input_type=int | list[int] | str)] | None = (
        Field(None, description="In pixels: one side, or `[width, height]`. Absent: each image's own.")
    )
    fit: Annotated[Literal["letterbox", "stretch"], any_case("letterbox", "stretch")] = Field(
        "letterbox", description="`letterbox` keeps the proportions and pads with grey, as YOLO does. Or `stretch`."
    )
    layout: Annotated[Literal["NCHW", "NHWC"], any_case("NCHW", "NHWC")] = Field(
        "NCHW", description="`NCHW` or `NHWC`. The channels are red, green and blue."
    )
    mean: tuple[Signed, Signed, Signed] | None = Field(
        None, description="Taken from each channel. A float's pixels run from 0 to 1."
    )
    std: tuple[Divisor, Divisor, Divisor] | None = Field(None, description="Each channel is then divided by this.")

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if self.column and self.image:
            raise ValueError("Give `column` or `image`, not both.")
        given = [name for name in ("size", "fit", "layout", "mean", "std") if getattr(self, name) != _default(name)]
        if not self.image and (given or self.folder):
            raise ValueError(f"`{(given or ['folder'])[0]}` is for an image. Name its column as `image`.")
        if self.image and self.datatype not in _OF_PIXELS:
            raise ValueError(f"Give an image one of these datatypes: {', '.join(_OF_PIXELS)}.")
        if self.datatype == "BYTES" and given:
            raise ValueError(f"As BYTES, an image is sent as its file. Remove `{given[0]}`.")
        if self.datatype == "UINT8" and (self.mean or self.std):
            raise ValueError("`mean` and `std` need a float. Change the datatype, or remove them.")
        if (self.shape or []).count(-1) > 1:
            raise ValueError("Only one length of `shape` can be worked out. Give the others.")
        return self


def _default(name: str) -> Any:
    return Input.model_fields[name].default


Outputs = Annotated[
    dict[str, Shape | None], BeforeValidator(_outputs, json_schema_input_type=str | list[str] | dict[str, Shape | None])
]

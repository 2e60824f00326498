"""Options that several commands share."""

from pathlib import Path
from typing import Annotated, Optional

import typer

ModelOption = Annotated[
    str, typer.Option("--model", metavar="M", help="A model file or a shipped model's name.")
]
FieldModelOption = Annotated[
    str,
    typer.Option(
        "--model",
        metavar="M",
        help="A model file or a shipped model's name. Without one, plants get no species.",
        show_default=False,
    ),
]
SensitivityOption = Annotated[
    float, typer.Option(help="From 0 to 1. Higher misses fewer plants, and finds more false ones.")
]
EveryFrameOption = Annotated[
    bool,
    typer.Option("--detect-every-frame", help="Run the network on every frame of a drive."),
]
EnhanceOption = Annotated[
    str,
    typer.Option(metavar="METHOD", help="Before plants are detected: auto, none, msrecr or msrcr."),
]
FieldCropOption = Annotated[
    Optional[list[str]],
    typer.Option(
        "--crop",
        metavar="CLASS",
        help="A class that is a crop; repeat it for several. With 'none', every plant is a weed.",
    ),
]
BackendOption = Annotated[
    str, typer.Option("--backend", metavar="B", help="auto, tensorrt or onnxruntime.")
]
ModelOutOption = Annotated[
    Path, typer.Option("--out", metavar="M.onnx", help="The model file to write.")
]
CropOption = Annotated[
    Optional[list[str]],
    typer.Option("--crop", metavar="CLASS", help="A class that is a crop; repeat it for several."),
]
WatchOption = Annotated[
    Optional[list[str]],
    typer.Option("--watch", metavar="CLASS", help="Report it even in doubt; repeat for several."),
]
TopicOption = Annotated[
    Optional[list[str]],
    typer.Option(
        "--topic",
        metavar="NAME",
        help="Of a bag's like topics, the one to read; once for each camera.",
    ),
]
ParamsOption = Annotated[
    Optional[Path],
    typer.Option("--params", metavar="robot.yaml", help="For the mounting, calibration and mask."),
]
MaskOption = Annotated[
    Optional[Path],
    typer.Option("--mask", metavar="mask.png", help="Marks the robot's own parts in the frame."),
]
CreditOption = Annotated[str, typer.Option("--credit", help="The photos' authors and licence.")]
JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON.")]
OverwriteOption = Annotated[bool, typer.Option("--overwrite", help="Replace earlier results.")]
DataArgument = Annotated[
    Path,
    typer.Argument(metavar="DATA", help="Class folders, a CSV file, YOLO boxes or COCO JSON."),
]
PhotosArgument = Annotated[list[Path], typer.Argument(metavar="PATH...", help="Photos or folders.")]

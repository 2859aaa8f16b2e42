"""`deploy`: a run as a checked folder that runs without torch."""

from pathlib import Path
from tempfile import TemporaryDirectory

from gesturedata.errors import UsageError
from gesturedata.files import StrPath
from gesturedata.formats.destination import resolve_destination, workshop_beside
from gesturedata.parallel import worker_count
from gesturedata.runtime.engines import Engine, EngineName, Precision
from gesturedata.runtime.model_folder import is_deployed
from gesturedata.workflows.prediction import find_model
from gesturedata.workflows.prepare import named_data
from gesturetrain.deploying.images import images_for
from gesturetrain.deploying.report import DeployReport
from gesturetrain.deploying.verification import Mismatch
from gesturetrain.deploying.writing import check_replaceable, write_folder
from gesturetrain.runs import is_run, read_run


def deploy(
    run: StrPath,
    destination: StrPath,
    *,
    openvino: bool = False,
    int8: bool = False,
    max_loss: float = 1.0,
    data: StrPath | None = None,
    workspace: StrPath | None = None,
    workers: int | None = None,
) -> DeployReport:
    """Write a run as a folder for `load_model`, once it is shown to match the trained model.

    The two are compared on the validation images of the run's dataset, or of `data`. If they
    differ, or mAP50 falls by more than `max_loss` points, it raises and writes nothing.
    `destination` must be new, empty, or an earlier deployment that nobody has changed.
    """
    if not 0 <= max_loss <= 100:
        raise UsageError(f"the loss allowed must be from 0 to 100 points, not {max_loss}")
    source = find_model(run, workspace)
    if is_deployed(source) and not is_run(source):
        raise UsageError(f"{source} is deployed already; name the run that it came from")
    read_run(source)
    folder = checked_destination(destination)
    with workshop_beside(folder) as workshop, TemporaryDirectory() as temporary:
        scratch = Path(temporary)
        images = images_for(source, None if data is None else named_data(data), scratch)
        calibration = images.for_calibration() if int8 else None
        # Only labelled images can show that fewer digits do no harm.
        precision: Precision = "int8" if int8 else "bfloat16" if images.source else "float32"
        name: EngineName = "openvino" if openvino else "onnxruntime"
        engine = Engine.here(name, precision, worker_count(workers))
        from gesturetrain.deploying.building import Builder

        builder = Builder(source, images, engine.workers)
        try:
            builder.check_export(engine)
            if calibration:
                builder.quantize(calibration, engine, scratch)
            built = builder.build(engine, folder, max_loss)
        except Mismatch as cause:
            advice = " Deploy it without --int8." * int8
            raise Mismatch(
                f"the deployed model does not match the trained one: {cause}."
                f" Nothing was written.{advice}"
            ) from cause
        write_folder(folder, workshop, built.record, built.files)
    return built.report


def checked_destination(destination: StrPath) -> Path:
    """The folder that `deploy` would write, if it may."""
    if (named := Path(destination).expanduser()).is_file():
        raise UsageError(f"{destination} is a file, and a deployed model needs a folder")
    check_replaceable(folder := resolve_destination(named))
    return folder

"""Train soil models from vis-NIR spectra, and run them on a handheld probe.

There is a function for each command that needs nobody at the keyboard. Tables go in as paths or pandas
DataFrames, and come out as DataFrames with the commands' columns:

    library = soilprobe.read_library("library.csv", "reflectance")
    model = soilprobe.train(library, ["clay_pct"])
    soilprobe.predict(model, "new.csv", quantity="reflectance")

Each name is imported when it is first used, so `import soilprobe` is quick, and works on a probe too.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from soilprobe.checking import calibrate as calibrate
    from soilprobe.checking import evaluate as evaluate
    from soilprobe.corrections import amend as amend
    from soilprobe.corrections import bags as bags
    from soilprobe.corrections import history as history
    from soilprobe.corrections import spare as spare
    from soilprobe.lab import lab_add as lab_add
    from soilprobe.lab import lab_list as lab_list
    from soilprobe.lab import lab_withdraw as lab_withdraw
    from soilprobe.lab import select as select
    from soilprobe.places import map as map
    from soilprobe.places import plan as plan
    from soilprobe.predicting import inspect as inspect
    from soilprobe.predicting import predict as predict
    from soilprobe.probes import doctor as doctor
    from soilprobe.probes import models as models
    from soilprobe.probes import pull as pull
    from soilprobe.probes import push as push
    from soilprobe.probes import recover as recover
    from soilprobe.probes import rescore as rescore
    from soilprobe.probes import results as results
    from soilprobe.probes import surveys_list as surveys_list
    from soilprobe.probes import surveys_name as surveys_name
    from soilprobe.probes import surveys_withdraw as surveys_withdraw
    from soilprobe.studies import compare as compare
    from soilprobe.studies import sweep as sweep
    from soilprobe.surveys import survey as survey
    from soilprobe_edge.errors import SoilprobeError as SoilprobeError
    from soilprobe_edge.model.predictor import Model as Model
    from soilprobe_edge.model.predictor import load as load
    from soilprobe_edge.scanning.emulated import open_emulated_probe as open_emulated_probe
    from soilprobe_export.library.account import account as account
    from soilprobe_export.library.library import Library as Library
    from soilprobe_export.library.reading import read_library as read_library
    from soilprobe_export.models.cubist import Cubist as Cubist
    from soilprobe_export.models.elm import ELM as ELM
    from soilprobe_export.models.forest import Forest as Forest
    from soilprobe_export.models.linear import MLR as MLR
    from soilprobe_export.models.linear import PCR as PCR
    from soilprobe_export.models.linear import PLSR as PLSR
    from soilprobe_export.models.linear import Stepwise as Stepwise
    from soilprobe_export.preprocessing.features import Preprocess as Preprocess
    from soilprobe_export.reports.card import model_card as model_card
    from soilprobe_export.reports.card import plot_validation as plot_validation
    from soilprobe_export.reports.plots import plot_spectra as plot_spectra
    from soilprobe_export.training.auto import Auto as Auto
    from soilprobe_export.training.trainer import train as train

_NAMES_BY_MODULE = {
    "soilprobe.checking": ["calibrate", "evaluate"],
    "soilprobe.corrections": ["amend", "bags", "history", "spare"],
    "soilprobe.lab": ["lab_add", "lab_list", "lab_withdraw", "select"],
    "soilprobe.places": ["map", "plan"],
    "soilprobe.predicting": ["inspect", "predict"],
    "soilprobe.probes": [
        "doctor",
        "models",
        "pull",
        "push",
        "recover",
        "rescore",
        "results",
        "surveys_list",
        "surveys_name",
        "surveys_withdraw",
    ],
    "soilprobe.studies": ["compare", "sweep"],
    "soilprobe.surveys": ["survey"],
    "soilprobe_edge.errors": ["SoilprobeError"],
    "soilprobe_edge.model.predictor": ["Model", "load"],
    "soilprobe_edge.scanning.emulated": ["open_emulated_probe"],
    "soilprobe_export.library.account": ["account"],
    "soilprobe_export.library.library": ["Library"],
    "soilprobe_export.library.reading": ["read_library"],
    "soilprobe_export.models.cubist": ["Cubist"],
    "soilprobe_export.models.elm": ["ELM"],
    "soilprobe_export.models.forest": ["Forest"],
    "soilprobe_export.models.linear": ["MLR", "PCR", "PLSR", "Stepwise"],
    "soilprobe_export.preprocessing.features": ["Preprocess"],
    "soilprobe_export.reports.card": ["model_card", "plot_validation"],
    "soilprobe_export.reports.plots": ["plot_spectra"],
    "soilprobe_export.training.auto": ["Auto"],
    "soilprobe_export.training.trainer": ["train"],
}
_MODULE_OF = {name: module for module, names in _NAMES_BY_MODULE.items() for name in names}

if not TYPE_CHECKING:  # A type checker would take this as leave to use any name.
    __all__ = sorted(_MODULE_OF)

    def __getattr__(name: str) -> object:
        if name not in _MODULE_OF:
            raise AttributeError(f"module 'soilprobe' has no attribute {name!r}")
        try:
            return getattr(import_module(_MODULE_OF[name]), name)
        except ModuleNotFoundError as error:
            error.add_note(f"soilprobe.{name} needs the host extra: run `pip install '.[host]'`.")
            raise

    def __dir__() -> list[str]:
        return __all__

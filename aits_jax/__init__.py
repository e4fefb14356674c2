"""Irregular autoregressive models and correntropy periodograms for light curves."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.5.0"

# Names load on first use, so that importing the package (and `aits --help`) is instant.
_EXPORTS = {
    "errors": ["InputError"],
    "data.curve": ["LightCurve"],
    "data.pairs": ["BandPair"],
    "data.survey": ["Survey"],
    "data.reading": ["read", "read_survey"],
    "data.results": ["read_results", "write_results"],
    "data.examples": ["example"],
    "data.cadence": ["mixture_times", "seasonal_times"],
    "compute.cache": ["keep_compilations"],
    "compute.precision": ["float64"],
    "spectra.periodograms": ["Periodogram", "periodogram", "window_function"],
    "harmonics.fitting": ["harmonic_fit"],
    "harmonics.result": ["HarmonicFit"],
    "spectra.folding": ["Fold", "fold"],
    "models.gaussian": ["CIAR", "IAR", "GaussianModel"],
    "models.kalman": ["Transition"],
    "models.parameters": ["Parameter"],
    "models.registry": ["register_model"],
    "models.gamma": ["IARGamma"],
    "models.student": ["IART"],
    "models.bivariate": ["BIAR"],
    "models.prediction": ["Prediction"],
    "inference.fitting": ["fit"],
    "inference.result": ["Fit"],
    "bayes.sampling": ["sample_posterior"],
    "bayes.posterior": ["Posterior", "read_posterior"],
    "bayes.comparison": ["compare"],
    "search.period": ["Period", "find_period"],
    "search.second": ["SecondPeriod", "second_period"],
    "modes.frequencies": ["frequencies"],
    "modes.result": ["Frequencies"],
    "spectra.slotted": ["Slotted", "slotted_correlation", "slotted_correntropy"],
    "inference.diagnostics": ["ciar_test", "misspecification_test", "permutation_test"],
    "inference.monte_carlo": ["HypothesisTest"],
    "search.variability": ["Variability", "variability"],
    "classification.cleaning": ["clean"],
    "classification.apertures": ["ApertureSelector", "choose_aperture"],
    "classification.features": ["features"],
    "classification.classify": ["Classification", "classify"],
    "classification.stored": ["Classifier", "read_classifier"],
    "classification.estimators": ["FeatureExtractor", "RRLyraeClassifier"],
    "classification.training": ["Training", "train"],
    "pipeline.analysis": ["analyze"],
    "pipeline.result": ["Analysis"],
    "pipeline.partition": ["on_partition"],
    "pipeline.running": ["run_survey"],
    "pipeline.simulation": ["simulate_survey"],
    "reports.pages": ["report"],
}
_MODULE_OF = {name: module for module, names in _EXPORTS.items() for name in names}
# A star import must work without the extras.
__all__ = [name for name, module in _MODULE_OF.items() if not module.startswith("bayes")]

if TYPE_CHECKING:
    from aits_jax.bayes.comparison import compare as compare
    from aits_jax.bayes.posterior import Posterior as Posterior
    from aits_jax.bayes.posterior import read_posterior as read_posterior
    from aits_jax.bayes.sampling import sample_posterior as sample_posterior
    from aits_jax.classification.apertures import ApertureSelector as ApertureSelector
    from aits_jax.classification.apertures import choose_aperture as choose_aperture
    from aits_jax.classification.classify import Classification as Classification
    from aits_jax.classification.classify import classify as classify
    from aits_jax.classification.cleaning import clean as clean
    from aits_jax.classification.estimators import FeatureExtractor as FeatureExtractor
    from aits_jax.classification.estimators import RRLyraeClassifier as RRLyraeClassifier
    from aits_jax.classification.features import features as features
    from aits_jax.classification.stored import Classifier as Classifier
    from aits_jax.classification.stored import read_classifier as read_classifier
    from aits_jax.classification.training import Training as Training
    from aits_jax.classification.training import train as train
    from aits_jax.compute.cache import keep_compilations as keep_compilations
    from aits_jax.compute.precision import float64 as float64
    from aits_jax.data.cadence import mixture_times as mixture_times
    from aits_jax.data.cadence import seasonal_times as seasonal_times
    from aits_jax.data.curve import LightCurve as LightCurve
    from aits_jax.data.examples import example as example
    from aits_jax.data.pairs import BandPair as BandPair
    from aits_jax.data.reading import read as read
    from aits_jax.data.reading import read_survey as read_survey
    from aits_jax.data.results import read_results as read_results
    from aits_jax.data.results import write_results as write_results
    from aits_jax.data.survey import Survey as Survey
    from aits_jax.errors import InputError as InputError
    from aits_jax.harmonics.fitting import harmonic_fit as harmonic_fit
    from aits_jax.harmonics.result import HarmonicFit as HarmonicFit
    from aits_jax.inference.diagnostics import ciar_test as ciar_test
    from aits_jax.inference.diagnostics import misspecification_test as misspecification_test
    from aits_jax.inference.diagnostics import permutation_test as permutation_test
    from aits_jax.inference.fitting import fit as fit
    from aits_jax.inference.monte_carlo import HypothesisTest as HypothesisTest
    from aits_jax.inference.result import Fit as Fit
    from aits_jax.models.bivariate import BIAR as BIAR
    from aits_jax.models.gamma import IARGamma as IARGamma
    from aits_jax.models.gaussian import CIAR as CIAR
    from aits_jax.models.gaussian import IAR as IAR
    from aits_jax.models.gaussian import GaussianModel as GaussianModel
    from aits_jax.models.kalman import Transition as Transition
    from aits_jax.models.parameters import Parameter as Parameter
    from aits_jax.models.prediction import Prediction as Prediction
    from aits_jax.models.registry import register_model as register_model
    from aits_jax.models.student import IART as IART
    from aits_jax.modes.frequencies import frequencies as frequencies
    from aits_jax.modes.result import Frequencies as Frequencies
    from aits_jax.pipeline.analysis import analyze as analyze
    from aits_jax.pipeline.partition import on_partition as on_partition
    from aits_jax.pipeline.result import Analysis as Analysis
    from aits_jax.pipeline.running import run_survey as run_survey
    from aits_jax.pipeline.simulation import simulate_survey as simulate_survey
    from aits_jax.reports.pages import report as report
    from aits_jax.search.period import Period as Period
    from aits_jax.search.period import find_period as find_period
    from aits_jax.search.second import SecondPeriod as SecondPeriod
    from aits_jax.search.second import second_period as second_period
    from aits_jax.search.variability import Variability as Variability
    from aits_jax.search.variability import variability as variability
    from aits_jax.spectra.folding import Fold as Fold
    from aits_jax.spectra.folding import fold as fold
    from aits_jax.spectra.periodograms import Periodogram as Periodogram
    from aits_jax.spectra.periodograms import periodogram as periodogram
    from aits_jax.spectra.periodograms import window_function as window_function
    from aits_jax.spectra.slotted import Slotted as Slotted
    from aits_jax.spectra.slotted import slotted_correlation as slotted_correlation
    from aits_jax.spectra.slotted import slotted_correntropy as slotted_correntropy


def __getattr__(name: str) -> Any:
    if name not in _MODULE_OF:
        raise AttributeError(f"module 'aits_jax' has no attribute {name!r}")
    return getattr(import_module(f"aits_jax.{_MODULE_OF[name]}"), name)


def __dir__() -> list[str]:
    return sorted(_MODULE_OF)

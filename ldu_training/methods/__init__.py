"""LDU and its rivals: ways to make a network say how sure it is, behind one interface."""

from ldu_training.methods.base import Method, Network, Prediction
from ldu_training.methods.confidnet import ConfidNet
from ldu_training.methods.ddu import Ddu
from ldu_training.methods.dropout import McDropout
from ldu_training.methods.duq import Duq
from ldu_training.methods.ensemble import Ensemble
from ldu_training.methods.infer_noise import InferNoise
from ldu_training.methods.ldu import Ldu
from ldu_training.methods.plain import Plain
from ldu_training.methods.single_pu import SinglePu
from ldu_training.methods.sngp import Sngp
from ldu_training.methods.spectral import Spectral

__all__ = ["METHODS", "Method", "Network", "Prediction"]

METHODS: dict[str, type[Method]] = {
    "confidnet": ConfidNet,
    "ddu": Ddu,
    "dropout": McDropout,
    "duq": Duq,
    "ensemble": Ensemble,
    "infer_noise": InferNoise,
    "ldu": Ldu,
    "plain": Plain,
    "single_pu": SinglePu,
    "sngp": Sngp,
    "spectral": Spectral,
}

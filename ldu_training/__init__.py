"""Offline training and export of LDU networks. Needs the `train` extra."""

from ldu_perception.model.hub import limit_hub_timeout

limit_hub_timeout()  # timm and Transformers download through the hub's client

"""A frozen encoder's weights, which a bundle names instead of holding."""

import hashlib
import logging
from pathlib import Path

from pydantic import BaseModel, ConfigDict

from ldu_perception.common.errors import LduError

MAX_TIMEOUT_S = 24 * 3600
logger = logging.getLogger(__name__)


def limit_hub_timeout() -> None:
    """Caps `HF_HUB_ETAG_TIMEOUT`. Above 24 days, it overflows in httpcore2 2.19 on connecting."""
    from huggingface_hub import constants

    constants.HF_HUB_ETAG_TIMEOUT = min(constants.HF_HUB_ETAG_TIMEOUT, MAX_TIMEOUT_S)


class HubWeights(BaseModel):
    """Names one file on huggingface.co, with its hash."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    repository: str
    revision: str
    file: str
    sha256: str
    prefix: str  # what the graph puts before each of the file's names

    def read(self, model: str | Path, *, download: bool = True) -> bytes:
        """Returns the verified file. It is downloaded only if no intact copy is cached."""
        from huggingface_hub import hf_hub_download, try_to_load_from_cache

        cached = try_to_load_from_cache(self.repository, self.file, revision=self.revision)
        if isinstance(cached, str) and (content := self._verified(cached)):
            return content
        if not download:
            raise LduError(f"'{model}' has not downloaded its encoder yet. Run: ldu pull {model}")
        logger.info("Downloading the encoder %s", self.repository)
        limit_hub_timeout()
        try:
            path = hf_hub_download(
                self.repository, self.file, revision=self.revision, force_download=bool(cached)
            )
        except Exception as error:  # its HTTP library, and so its errors, differ between versions
            raise LduError(
                f"'{model}' needs the encoder {self.repository}, and the download failed "
                f"({type(error).__name__}). With a network, run: ldu pull {model}. For a machine "
                f"that never has one, copy the folder from: ldu pull {model} --out FOLDER"
            ) from error
        if content := self._verified(path):
            return content
        raise LduError(
            f"The download of {self.repository} is not the file that '{model}' was trained on: "
            f"its hash differs. Check HF_ENDPOINT and any proxy, then run: ldu pull {model}"
        )

    def _verified(self, path: str) -> bytes | None:
        content = Path(path).read_bytes()
        return content if hashlib.sha256(content).hexdigest() == self.sha256 else None

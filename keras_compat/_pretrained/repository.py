"""The files of a published model, in a local folder or fetched from Hugging Face when needed."""

import os
from pathlib import Path, PurePosixPath, PureWindowsPath

import huggingface_hub
from huggingface_hub import constants, errors

from keras_compat._pretrained.settings import Settings, read_json

# Every repository that we know has one of these at its top.
_LANDMARKS = ("config.json", "modules.json", "adapter_config.json")
_WEIGHTS = "model.safetensors"
_HTTPError = errors.HTTPError  # type: ignore[attr-defined]  # of whichever client the hub uses
_SIGN_IN = "set HF_TOKEN to your access token, or run `hf auth login`"


class Repository:
    """Every file comes from one commit. A file's name is relative, with forward slashes.

    Files are asked for one by one, since a mirror may not list them. Without the hub, a file
    that the cache lacks counts as absent. So ask for the weights last: a download that was cut
    off then shows.
    """

    def __init__(self, name: str | os.PathLike[str], revision: str | None) -> None:
        self.name, self._revision = os.fspath(name), revision
        if not self.name.strip():
            raise ValueError("The model's name is empty. Give a Hugging Face name or a folder.")
        self.folder = Path(os.path.expanduser(name))  # noqa: PTH111, Path's raises for "~nobody"
        self._is_local = self.folder.is_dir()
        self._hub_failure: Exception | None = None
        if self._is_local and revision is not None:
            raise ValueError(f"{self.name} is a local folder, so it has no revision {revision!r}.")
        if self.folder.is_file():
            raise ValueError(f"{self.name} is a file. Give the folder that holds config.json.")
        if not self._is_local:
            self.folder = self._snapshot()

    def find(self, file: str) -> Path | None:
        """Fetches the file, if the repository has it."""
        if any(p.anchor or ".." in p.parts for p in (PurePosixPath(file), PureWindowsPath(file))):
            raise ValueError(f"{self.name} names a file outside its own folder: {file}")
        if (self.folder / file).is_file():
            return self.folder / file
        return None if self._is_local else self._fetch(file, self.folder.name)

    def source(self, file: str) -> str:
        return f"{file} of {self.name}"

    def settings(self, file: str, *, optional: bool = False) -> Settings:
        if path := self.find(file):
            return Settings(read_json(path, self.source(file)), self.source(file))
        if optional:
            return Settings({}, self.source(file))
        raise self._lacking(
            file,
            "A model must be saved by transformers, sentence-transformers or timm, with its "
            "settings beside its weights.",
        )

    def weight_files(self, folder: str) -> list[Path]:
        """`folder` is empty, or ends in a slash."""
        whole, index = folder + _WEIGHTS, f"{folder}{_WEIGHTS}.index.json"
        if path := self.find(whole):
            return [path]
        if not self.find(index):
            raise self._lacking(
                whole,
                "Only safetensors are read, since other formats can run code. Choose a revision "
                "that has them, or save the model again with save_pretrained and load that folder.",
            )
        shards = self.settings(index).section("weight_map")
        paths = []
        for name in sorted({shards.get(tensor, "") for tensor in shards.values}):
            if not (path := self.find(folder + name)):
                raise self._lacking(folder + name, f"{index} lists it. Copy every part.")
            paths.append(path)
        return paths

    def _snapshot(self) -> Path:
        """The cache's folder for the commit that the revision means."""
        try:
            url = huggingface_hub.hf_hub_url(self.name, _LANDMARKS[0], revision=self._revision)
            huggingface_hub.get_hf_file_metadata(url, timeout=constants.HF_HUB_ETAG_TIMEOUT)
        except errors.HFValidationError:
            raise FileNotFoundError(
                f"There is no folder {self.name}, and that is not a Hugging Face name, "
                "which has the form owner/model."
            ) from None
        except (OSError, _HTTPError) as error:
            # From here on the cache alone is read. Each file would otherwise wait through retries.
            self._hub_failure = None if _is_absent(error) else error
        for file in _LANDMARKS:
            if path := self._fetch(file, self._revision):
                return path.parent
        at = "" if self._revision is None else f" at the revision {self._revision!r}"
        raise self._lacking(_LANDMARKS[0] + at, "Check the model's name and its revision.")

    def _fetch(self, file: str, revision: str | None) -> Path | None:
        is_cut_off = self._hub_failure is not None
        try:
            return Path(
                huggingface_hub.hf_hub_download(
                    self.name, file, revision=revision, local_files_only=is_cut_off
                )
            )
        except (errors.EntryNotFoundError, _HTTPError) as error:
            cause = error.__cause__ if isinstance(error, errors.LocalEntryNotFoundError) else None
            if is_cut_off or _is_absent(cause or error):
                return None
            raise self._explained(cause or error) from error

    def _lacking(self, file: str, advice: str) -> OSError:
        if self._hub_failure:
            return self._explained(self._hub_failure)
        return FileNotFoundError(f"{self.name} has no {file}. {advice}")

    def _explained(self, error: BaseException) -> OSError:
        if isinstance(error, errors.GatedRepoError):
            return PermissionError(
                f"{self.name} is gated. Accept its terms on its page at Hugging Face. "
                f"Then {_SIGN_IN}."
            )
        if isinstance(error, errors.RevisionNotFoundError):
            return FileNotFoundError(
                f"{self.name} has no revision {self._revision!r}. Give a branch, a tag or a commit."
            )
        if _status(error) in (401, 403, 404):
            return FileNotFoundError(
                f"{self.name} is neither a folder nor a model that Hugging Face serves to you "
                f"(HTTP {_status(error)}). Check the spelling. If the model is private or gated, "
                f"{_SIGN_IN}."
            )
        return ConnectionError(
            f"{self.name} is not a folder, nor wholly in the cache, and Hugging Face cannot be "
            "reached. Check the network, the proxy and HF_HUB_OFFLINE (offline mode), or copy the "
            f"model's files to a folder and load that. The cause: {error}"
        )


def _status(error: BaseException) -> int | None:
    return error.response.status_code if isinstance(error, errors.HfHubHTTPError) else None


def _is_absent(error: BaseException) -> bool:
    """Whether only the file is missing. A mirror says so with a bare 404."""
    is_worse = isinstance(error, errors.RepositoryNotFoundError | errors.RevisionNotFoundError)
    return _status(error) == 404 and not is_worse

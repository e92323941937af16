"""Extends the manifest from the installed Keras: `python -m bridge.generator.update`.

Nothing that is there moves or changes type, so a new Keras cannot break a user's program.
"""

from dataclasses import replace

from bridge.generator import keras_api, manifest
from bridge.generator.manifest import Classes, Member


def merge(old: Classes, new: Classes) -> Classes:
    merged = {name: dict(members) for name, members in old.items()}
    for class_name, members in new.items():
        known = merged.setdefault(class_name, {})
        for name, member in members.items():
            known[name] = _merge_member(known[name], member) if name in known else member
    return merged


def _merge_member(old: Member, new: Member) -> Member:
    if old.alias_of:
        return old
    current = {parameter.name: parameter for parameter in new.parameters}
    parameters = []
    for parameter in old.parameters:
        now = current.pop(parameter.name, parameter)
        both_optional = parameter.default is not None and now.default is not None
        parameters.append(replace(parameter, default=now.default) if both_optional else parameter)
    if required := [name for name, parameter in current.items() if parameter.default is None]:
        raise ValueError(f"{new.python} now requires {required}, which existing callers omit.")
    return replace(old, parameters=[*parameters, *current.values()])


def main() -> None:
    existing = manifest.read_all()
    for stem, classes in keras_api.as_manifest().items():
        manifest.write(manifest.FOLDER / f"{stem}.json", merge(existing.get(stem, {}), classes))


if __name__ == "__main__":
    main()

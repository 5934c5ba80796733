"""`querykin.toml`, whose keys become the defaults of the commands' own parameters."""

import difflib
import os
import re
from datetime import date
from pathlib import Path
from typing import Any, TypeAlias

from typer.core import TyperCommand

from querykin.core.errors import QuerykinError

DEFAULT_NAME = "querykin.toml"
_SECTIONS = ("mine", "export", "replay", "deploy", "serve")
_AMBIGUOUS = ("output", "top")
"""These mean different things to different commands, so they go in a section."""
_ENGINE_FORMATS = ("solr", "elasticsearch", "opensearch", "querqy", "algolia", "typesense", "meilisearch")
_FOR_ONE_FORMAT = {"output", "force", "check", "index"}
_FOR_ENGINES = {"accepted_only", "narrower", "stop_filter", "check", "index", "analyzer"}
_SYNONYMS = {
    "log": "logs",
    "columns": "column",
    "catalog_columns": "catalog_column",
    "field_weights": "field_weight",
}
_PATH_METAVARS = {"FILE", "FOLDER", "MODEL", "LOG"}
_DECISIONS_VARIABLE = "QUERYKIN_DECISIONS"

# typer keeps the classes of its contexts and parameters private.
_Context: TypeAlias = Any
_Parameter: TypeAlias = Any
_Values = dict[str, Any]


class ConfiguredCommand(TyperCommand):
    """A command that takes from the settings file what its command line leaves out."""

    def parse_args(self, ctx: _Context, args: list[str]) -> list[str]:
        path = ctx.find_root().params.get("config")
        is_wanted = (path or Path(DEFAULT_NAME).exists()) and {*ctx.help_option_names}.isdisjoint(args)
        if is_wanted and __name__ not in ctx.meta:
            ctx.meta[__name__] = _SettingsFile(Path(path or DEFAULT_NAME), ctx.find_root().command.commands)
        if file := ctx.meta.get(__name__):
            args = self._take_defaults(ctx, args, file)
        return super().parse_args(ctx, args)

    def _take_defaults(self, context: _Context, args: list[str], file: "_SettingsFile") -> list[str]:
        """Set the context's defaults. Returns the arguments, with the file's model if they name none."""
        is_section = self.name in _SECTIONS and context.parent is context.find_root()
        values = dict(file.commands[self.name] if is_section and self.name else file.everywhere)
        for parameter in self.params:
            if values.get(parameter.name or "") is True and not parameter.secondary_opts:
                parameter.secondary_opts = [f"--no-{_key(parameter).replace('_', '-')}"]
        typed = self.make_parser(context).parse_args(list(args))[0]
        if (to := typed.get("to")) and to != values.get("to"):
            # Another format must not land in the usual one's file, nor a sheet lack the undecided rules.
            unfit = _FOR_ONE_FORMAT if "to" in values else set()
            unfit = unfit if to in (*_ENGINE_FORMATS, "stopwords", "skos") else unfit | _FOR_ENGINES
            values = {name: value for name, value in values.items() if name not in unfit}
        if os.environ.get(_DECISIONS_VARIABLE):
            values.pop("decisions", None)
        context.default_map = values
        takes_model = any(each.opts == ["model"] for each in self.params)
        if takes_model and "model" in values and not _is_model(typed.get("model"), values["model"]):
            return [values["model"], *args]
        return args


def is_own(context: _Context, name: str) -> bool:
    """Return whether a parameter was given to this very command: as a flag, or in its section."""
    file = context.meta.get(__name__)
    in_section = file is not None and (context.command.name, name) in file.in_sections
    return in_section or context.get_parameter_source(name).name == "COMMANDLINE"


def context_of(context: _Context, command: str, args: list[str]) -> _Context:
    """Return the context that another command would have, under the same settings file."""
    root = context.find_root()
    return context.with_resource(root.command.commands[command].make_context(command, args, root))


def _is_model(argument: object, configured: str) -> bool:
    """Return whether a first argument is a model. The file's own may not have been mined yet."""
    if not isinstance(argument, str):
        return False
    return os.path.normpath(argument) == configured or os.path.exists(f"{argument}/manifest.json")  # noqa: PTH110


class _SettingsFile:
    """A file's values by command and parameter. Every key is checked, whichever command is run."""

    def __init__(self, path: Path, commands: dict[str, Any]) -> None:
        self._path, content = path, _read(path)
        parameters = {
            name: {_key(each): each for each in commands[name].params if each.expose_value}
            for name in _SECTIONS
        }
        parameters["mine"]["model"] = parameters["mine"]["output"]
        self.commands: dict[str, _Values] = {name: {} for name in _SECTIONS}
        # `replay` is a section, and also a flag of deploy.
        sections = {name: content.pop(name) for name in _SECTIONS if isinstance(content.get(name), dict)}
        for written, value in content.items():
            key = self._known(written, {key for each in parameters.values() for key in each}, "")
            takers = [name for name in _SECTIONS if key in parameters[name]]
            if key in _AMBIGUOUS:
                places = " or ".join(f"[{name}]" for name in takers)
                raise QuerykinError(f"{path}: {written} differs between commands. Put it under {places}.")
            for name in takers:
                self._set(name, parameters[name][key], written, value)
        self.in_sections: set[tuple[str, str]] = set()
        for name, section in sections.items():
            for written, value in section.items():
                key = self._known(written, set(parameters[name]), f" under [{name}]")
                self._set(name, parameters[name][key], written, value)
                self.in_sections.add((name, parameters[name][key].name))
        shared = {"model": self.commands["mine"].get("output")} | self.commands["serve"]
        self.everywhere: _Values = {key: shared[key] for key in ("model", "decisions") if shared.get(key)}
        """What the other commands take."""
        self.commands = {name: self.everywhere | values for name, values in self.commands.items()}

    def _known(self, written: str, known: set[str], place: str) -> str:
        key = written.replace("-", "_")
        key = _SYNONYMS.get(key, key)
        if key not in known:
            close = difflib.get_close_matches(key, sorted({*known, *(() if place else _SECTIONS)}))
            hint = (
                f"Try: {', '.join(close).replace('_', '-')}." if close else "The keys are the flags' names."
            )
            raise QuerykinError(f"{self._path}: there is no setting {written!r}{place}. {hint}")
        return key

    def _set(self, command: str, parameter: _Parameter, written: str, value: object) -> None:
        if parameter.envvar:
            raise QuerykinError(f"{self._path}: {written} is a secret. Give it in {parameter.envvar}.")
        is_switch, several = getattr(parameter, "is_flag", False), parameter.multiple or parameter.nargs == -1
        parts = value if isinstance(value, list) else [value]
        if isinstance(value, dict) and "=" in (parameter.metavar or ""):
            parts = [f"{role}={name}" for role, names in value.items() for name in _listed(names)]
        kinds = (bool,) if is_switch else (str, int, float, date)
        fits = all(isinstance(part, kinds) and isinstance(part, bool) == is_switch for part in parts)
        if not fits or (isinstance(value, list) and not several):
            wanted = "true or false" if is_switch else "a text or a list of texts" if several else "one value"
            raise QuerykinError(f"{self._path}: {written} takes {wanted}.")
        texts = parts if is_switch else [self._text(parameter, written, str(part)) for part in parts]
        self.commands[command][parameter.name] = texts if several else texts[0]

    def _text(self, parameter: _Parameter, written: str, text: str) -> str:
        """Return a value as a command line would have it, and a path as seen from the current folder."""
        if re.match(r"https?://.*@", text):
            raise QuerykinError(f"{self._path}: {written} holds a secret. Give it in QUERYKIN_AUTHORIZATION.")
        kinds = set((parameter.metavar or "").rstrip(".").split("|"))
        if kinds.isdisjoint(_PATH_METAVARS) or text in ("", "-") or "://" in text:
            return text
        path = self._path.parent / os.path.expanduser(text)  # noqa: PTH111
        return str(path) if kinds <= _PATH_METAVARS or path.exists() else text


def _listed(value: object) -> list[object]:
    return value if isinstance(value, list) else [value]


def _key(parameter: _Parameter) -> str:
    """Return a parameter's key: its long flag, or an argument's name, with underscores."""
    return str(max(parameter.opts, key=len)).lstrip("-").replace("-", "_")


def _read(path: Path) -> _Values:
    import tomllib

    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise QuerykinError(f"Cannot read {path}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise QuerykinError(f"{path} is not in UTF-8, which TOML requires. Save it so.") from None
    except tomllib.TOMLDecodeError as error:
        raise QuerykinError(f"{path} is not valid TOML: {error}.") from None

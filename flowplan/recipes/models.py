"""What a `.flow` file and a `flow.yaml` may say."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator
from pydantic.alias_generators import to_camel

TYPES = ("exec", "serial", "parallel", "request", "launch", "render")
_UNITS = {"ns": 1e-9, "us": 1e-6, "µs": 1e-6, "ms": 1e-3, "s": 1, "m": 60, "h": 3600}
_PART = rf"(\d++(?:\.\d*+)?|\.\d++)({'|'.join(_UNITS)})"


def seconds(duration: str) -> float:
    """Of a duration such as `1m30s`. Zero means no limit."""
    if not re.fullmatch(rf"0?|({_PART})+", duration):
        raise ValueError(f"{duration!r} is not a duration such as 30s, 5m or 1h30m")
    return sum(float(count) * _UNITS[unit] for count, unit in re.findall(_PART, duration))


def _duration(text: str) -> str:
    seconds(text)
    return text


def _scalar_text(value: object) -> object:
    return str(value).lower() if isinstance(value, int | float) else value


Text = Annotated[
    str, BeforeValidator(_scalar_text, json_schema_input_type=str | int | float | bool)
]
Duration = Annotated[Text, AfterValidator(_duration), Field(description="Such as 30s or 1h30m.")]
Verb = Annotated[str, Field(pattern=r"^\w[\w-]*$")]
Name = Annotated[Text, AfterValidator(lambda name: _matching(name, r"[^\s/:]*", "space, / or :"))]
EnvKey = Annotated[str, Field(pattern=r"^[^=\s\x00]*$", description="The variable to set.")]
Folder = Annotated[
    str,
    Field(
        description="Relative to the flow file. //x is below the workspace root, ./x below the "
        "caller's folder, and f:tmp is a temporary folder."
    ),
]
Visibility = Literal["public", "private", "internal", "hidden"]


def _matching(text: str, pattern: str, forbidden: str) -> str:
    if not re.fullmatch(pattern, text):
        raise ValueError(f"{text!r} may hold no {forbidden}")
    return text


class Model(BaseModel):
    # Unknown keys are kept, to be warned of. Building is deferred to keep start-up short.
    model_config = ConfigDict(alias_generator=to_camel, extra="allow", defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _without_nulls(cls, given: Any) -> Any:
        if isinstance(given, dict):
            return {key: value for key, value in given.items() if value is not None}
        return given

    def _one_of(self, *names: str) -> Self:
        if sum(getattr(self, name) not in (None, "") for name in names) != 1:
            raise ValueError(f"give exactly one of {', '.join(map(to_camel, names))}")
        return self


class Param(Model):
    """A value from one source, sent to a variable or to a temporary file."""

    text: Text | None = Field(default=None, description="Beside a prompt, its default answer.")
    prompt: str = ""
    secret_ref: str = ""
    env_file: str = ""
    env_key: EnvKey = ""
    output_file: str = ""

    @model_validator(mode="after")
    def _complete(self) -> Self:
        sources = [self.prompt or self.text is not None, self.secret_ref, self.env_file]
        if sum(map(bool, sources)) != 1:
            raise ValueError("give exactly one of text, prompt, secretRef, envFile")
        if not (self.env_file or self.env_key or self.output_file):
            raise ValueError("give envKey or outputFile")
        return self


class Arg(Model):
    """A value from the command line."""

    flag: Text = ""
    pos: Annotated[int, Field(ge=1)] | None = None
    env_key: EnvKey = ""
    output_file: str = ""
    type: Literal["string", "int", "float", "bool"] = "string"
    default: Text = ""
    required: bool = False

    @model_validator(mode="after")
    def _complete(self) -> Self:
        return self._one_of("flag", "pos")._one_of("env_key", "output_file")


class Block(Model):
    params: list[Param] = []
    args: list[Arg] = []


class Exec(Block):
    """A command or a script."""

    cmd: Text = ""
    file: str = ""
    dir: Folder = ""
    interpreter: str = Field(default="", description="bash (the default) or python.")
    log_mode: str = Field(default="", description="hidden discards the output.")
    container: dict[str, Any] | None = Field(
        default=None, description="Not supported: it is refused."
    )

    @model_validator(mode="after")
    def _complete(self) -> Self:
        return self._one_of("cmd", "file")


class Step(Model):
    cmd: Text = ""
    ref: str = Field(default="", description="VERB [namespace:][name]")
    name: Text = ""
    args: list[Text] = []
    retries: Annotated[int, Field(ge=0)] = 0
    condition: Text = Field(default="", alias="if", description='Such as os == "darwin".')
    review_required: bool = Field(default=False, description="Ask a person after this step.")

    @model_validator(mode="after")
    def _complete(self) -> Self:
        return self if self.ref else self._one_of("cmd", "ref")  # Of both, the ref runs.


class Serial(Block):
    """Steps in order."""

    execs: list[Step] = Field(min_length=1)
    dir: Folder = ""
    fail_fast: bool = True


class Parallel(Serial):
    """Steps at once."""

    max_threads: Annotated[int, Field(ge=0)] = 5


class ResponseFile(Model):
    filename: str = Field(min_length=1)
    dir: Folder = ""
    save_as: Literal["raw", "json", "indented-json", "formatted-json", "yaml", "yml"] = "raw"


class Request(Block):
    """An HTTP request."""

    url: str = Field(min_length=1)
    method: Verb = "GET"
    headers: dict[str, Text] = {}
    body: Text = ""
    timeout: Duration = "30s"
    valid_status_codes: list[int] = Field(default=[], description="Default: any 2xx.")
    log_response: bool = False
    transform_response: str = ""
    response_file: ResponseFile | None = None


class Launch(Block):
    """Opens an address, a file or an application."""

    uri: str = ""
    app: str = ""

    @model_validator(mode="after")
    def _complete(self) -> Self:
        return self if self.app else self._one_of("uri", "app")


class Render(Block):
    """Prints a template."""

    template_file: str = Field(min_length=1)
    template_data_file: str = ""
    dir: Folder = ""


class Described(Model):
    description: Text = ""
    tags: list[Text] = []
    annotations: dict[str, Text] = {}


class Executable(Described):
    """One recipe. It has exactly one of exec, serial, parallel, request, launch and render."""

    verb: Verb = "exec"
    name: Name = ""
    aliases: list[Name] = []
    verb_aliases: list[Verb] = []
    timeout: Duration = ""
    visibility: Visibility | None = None
    exec: Exec | None = None
    serial: Serial | None = None
    parallel: Parallel | None = None
    request: Request | None = None
    launch: Launch | None = None
    render: Render | None = None

    @model_validator(mode="before")
    @classmethod
    def _with_inputs_inside(cls, given: Any) -> Any:
        """People also write params and args beside the block that they belong to."""
        for kind in TYPES if isinstance(given, dict) else ():
            if isinstance(block := given.get(kind), dict):
                beside = {key: given[key] for key in {"params", "args"} & given.keys() - set(block)}
                return {key: given[key] for key in given if key not in beside} | {
                    kind: block | beside
                }
        return given

    @model_validator(mode="after")
    def _complete(self) -> Self:
        return self._one_of(*TYPES)

    @property
    def type(self) -> str:
        return next((name for name in TYPES if getattr(self, name)), "")

    @property
    def block(self) -> Block:
        block: Block = getattr(self, self.type) if self.type else Block()
        return block


class FlowFile(Described):
    namespace: Name = ""
    description_file: str = ""
    visibility: Visibility | None = None
    imports: list[str] = Field(
        default=[], description="Makefile, package.json, compose files, scripts."
    )
    executables: list[Executable] = []


class Paths(Model):
    included: list[str] = []
    excluded: list[str] = []


class WorkspaceConfig(Described):
    display_name: Text = ""
    description_file: str = ""
    env_files: list[str] = Field(default=[], description="Default: the .env at the root.")
    verb_aliases: dict[str, list[Verb]] | None = Field(
        default=None, description="Replaces the defaults."
    )
    executables: Paths = Field(default_factory=Paths)


def schemas() -> dict[str, dict[str, Any]]:
    return {
        "flowfile": FlowFile.model_json_schema(),
        "workspace": WorkspaceConfig.model_json_schema(),
    }

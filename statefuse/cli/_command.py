"""What all commands do alike: take values that start with a dash, and name options in errors."""

from typing import Any

from typer.core import TyperCommand, TyperOption

from statefuse.errors import ValidationError


class Command(TyperCommand):
    """A command whose options all start with two dashes, but for `-h`, so that `-5` is a value."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        takes_value = {name for option in self._options() if not option.is_flag for name in option.opts}
        options: list[str] = []
        values: list[str] = []
        words = iter(args)
        for word in words:
            if word == "--":
                values += words
            elif not word.startswith("--") and word != "-h":
                values.append(word)
            elif word not in takes_value:
                options.append(word)
            elif (value := next(words, None)) is not None:
                options += [word, value]
            else:
                ctx.fail(f"Option {word!r} requires a value.")
        return super().parse_args(ctx, [*options, "--", *values])

    def invoke(self, ctx: Any) -> Any:
        try:
            return super().invoke(ctx)
        except ValidationError as error:
            # Parameters are named as in the library, so its `replica_id` can be shown as `--replica`.
            flags = {option.name: _as_given(ctx, option) for option in self._options()}
            raise ValidationError(flags.get(error.field, error.field), error.problem) from error

    def _options(self) -> list[TyperOption]:
        return [parameter for parameter in self.params if isinstance(parameter, TyperOption)]


def _as_given(ctx: Any, option: TyperOption) -> str:
    source = ctx.get_parameter_source(option.name)
    return str(option.envvar) if source and source.name == "ENVIRONMENT" else option.opts[0]

"""The library's errors speak of arguments and shapes; the command's must speak of its options."""

from slopewise.errors import InputError
from slopewise.explain.repeat import flag

#: Errors about one argument, whose `name` they hold.
NAMING = {
    "engine.negative",
    "engine.not_a_count",
    "engine.not_a_fraction",
    "engine.not_positive",
    "engine.unknown_name",
}
RENAMED = {"decay": "momentum"}
REWORDED = {
    "api.predict_shape": "cli.columns_count",
    "api.start_shape": "cli.start_length",
    "api.steps_and_epochs": "cli.steps_and_epochs",
    "engine.shapes_differ": "cli.predictions_length",
    "engine.weights_shape": "cli.weights_length",
}


def in_terms_of_options(error: InputError) -> InputError:
    if error.key in NAMING:
        name = str(error.values["name"])
        return InputError(error.key, **error.values | {"name": flag(RENAMED.get(name, name))})
    if error.key in REWORDED:
        lengths = {k: v[-1] if isinstance(v, tuple) else v for k, v in error.values.items()}
        return InputError(REWORDED[error.key], **lengths)
    return error

from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tdenoise import InputError
from tdenoise.training.command import launch
from tdenoise.training.settings import read_settings

CONFIGS = sorted((Path(__file__).parents[2] / "configs").glob("*.yaml"))
TINY = next(path for path in CONFIGS if path.stem == "tiny").read_text()


@settings(derandomize=True, max_examples=25, deadline=None)
@given(st.sampled_from(CONFIGS), st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]), st.sampled_from(["\n", "\r\n"]))
def test_a_config_saved_on_windows_reads_the_same(tmp_path_factory, config, encoding, newline):
    path = tmp_path_factory.mktemp("config") / "saved.yaml"
    path.write_text("# café\n" + config.read_text(), encoding, newline=newline)
    assert read_settings(path) == read_settings(config)


@pytest.mark.parametrize(
    ("right", "wrong"),
    [
        ("lanes:", "lames:"),
        ("lanes: 4", "lanes: four"),
        ("  crop", "\tcrop"),
        ("widths", "width"),
        ("architecture: kpcn", "architecture: kpnc"),
        ("max_steps", "max_step"),
        ("warmup_steps: 10", "warmup_steps: 10  # café"),
    ],
)
def test_a_typing_error_names_its_line(tmp_path, right, wrong):
    path = tmp_path / "typed.yaml"
    path.write_text(TINY.replace(right, wrong), "cp1252")
    line = TINY[: TINY.index(right)].count("\n") + 1
    with pytest.raises(InputError, match=rf"typed\.yaml.* line {line}\b"):
        launch(["fit", "--config", str(path)])

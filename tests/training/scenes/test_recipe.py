from pathlib import Path

import pytest

from tdenoise.errors import InputError
from tdenoise.training.scenes.recipe import Chances, Recipe, load_recipe

DATASETS = Path(__file__).parents[3] / "datasets"


def test_shipped_recipes_keep_their_splits_apart():
    splits = {path.stem: load_recipe(path).split for path in DATASETS.glob("*.yaml")}
    assert splits.items() >= {"train": "train", "tiny": "train", "validation": "validation", "sample": "test"}.items()


def test_a_recipe_replaces_only_what_it_names(tmp_path):
    (path := tmp_path / "recipe.yaml").write_text("spp: {16: 1}\nzoom: [1, 2]\nchances: {fog: 1}")
    assert load_recipe(path) == Recipe(spp={16: 1}, zoom=(1, 2), chances=Chances(fog=1))


def test_the_manual_names_every_key():
    manual = (DATASETS / "README.md").read_text()
    assert [key for key in [*vars(Recipe()), *vars(Chances())] if f"`{key}`" not in manual] == []


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("framez: 3", "framez"),
        ("frames: many", "frames"),
        ("width: 0", "width"),
        ("format: png", "format"),
        ("chances: {fog: 2}", "fog"),
        ("chances: {smog: 1}", "smog"),
        ("spp: {3: 1}", "powers of two"),
        ("reference_frames: [9]", "reference_frames"),
        ("mantissa_bits: 11", "mantissa_bits"),
        ("seed: 1\nzoom: [1, 2", "line 2"),
        ("- 1", "mapping"),
    ],
)
def test_a_mistake_is_named_in_one_line(tmp_path, text, cause):
    (path := tmp_path / "recipe.yaml").write_text(text)
    with pytest.raises(InputError, match=cause) as error:
        load_recipe(path)
    assert str(error.value).startswith(str(path))
    assert "\n" not in str(error.value)


@pytest.mark.parametrize("text", ["seed: 1\nsplit:", "chances:\n  fog:"])
def test_a_key_without_a_value_is_named_with_its_line(tmp_path, text):
    (tmp_path / "recipe.yaml").write_text(text)
    with pytest.raises(InputError, match=r"line 2: .* has no value"):
        load_recipe(tmp_path / "recipe.yaml")

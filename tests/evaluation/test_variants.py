import pytest

from tdenoise import InputError, load
from tdenoise.evaluation.variants import COMPLETE, CONFIGS, Variant, load_variants
from tdenoise.models import SVGF
from tdenoise.models.checkpoint import HAND_TUNED, SHIPPED
from tdenoise.models.svgf import STAGES


def test_the_shipped_config_switches_off_every_stage():
    variants = load_variants(CONFIGS / "ablation.yaml")
    assert set(variants) == {*HAND_TUNED, *SHIPPED}
    assert all(next(iter(own)) == COMPLETE for own in variants.values())
    built = [variant.of(load("learned"), trained=True) for variant in variants["learned"].values()]
    assert {stage for model in built for stage in model.config["without"]} == set(STAGES)
    assert any(model.config["filter_first"] for model in built)


def test_a_variant_keeps_the_trained_constants():
    model = SVGF()
    model.constants.raw["alpha"].data += 1
    before, after = (m.constants.as_dict() for m in (model, Variant({"without": ["normal_stop"]}).of(model, True)))
    assert after == before | {"normal_power": [0] * model.passes}


def test_another_structure_needs_retraining_unless_hand_tuned():
    assert Variant({"passes": 1}).of(SVGF(), trained=False).passes == 1
    with pytest.raises(InputError, match="--retrain"):
        Variant({"passes": 1}).of(SVGF(), trained=True)
    with pytest.raises(InputError, match="sigma"):
        Variant({"sigma": 1}).of(SVGF(), trained=False)


@pytest.mark.parametrize("text", ["", "[1]", "svgf:", "a: [", "a: {b: {option: {}}}", "a: {b: {withhold: [color]}}"])
def test_a_bad_config_is_named_in_one_line(tmp_path, text):
    (tmp_path / "bad.yaml").write_text(text)
    with pytest.raises(InputError, match=r"^[^\n]*bad\.yaml[^\n]*$"):
        load_variants(tmp_path / "bad.yaml")

import re
from pathlib import Path

from heeler_lab.settings_page import settings_page
from heeler_robot.config import load_config


def test_settings_reference_is_current():
    page = (Path(__file__).parents[2] / "docs/settings.md").read_text(encoding="utf-8")
    assert page == settings_page(), "run: python -m heeler_lab.settings_page > docs/settings.md"


def test_example_in_the_settings_reference_loads(tmp_path):
    (tmp_path / "example.toml").write_text(re.search(r"```toml\n(.*?)```", settings_page(), re.DOTALL)[1])
    assert load_config(tmp_path / "example.toml").tracker.particles == 300

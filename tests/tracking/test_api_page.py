import re
from pathlib import Path


def test_the_examples_of_the_api_page_run():
    page = (Path(__file__).parents[2] / "docs" / "python-api.md").read_text()
    examples = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    assert len(examples) == page.count("```") / 2
    exec("\n".join(examples), {})

"""Every notebook runs in a real kernel, with smaller values after its `parameters` cell."""

import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

NOTEBOOKS = Path(__file__).parents[1] / "notebooks"
# For each: its smaller values, what must hold at its end, and how many pictures or pages it shows at least.
SMALL = {
    "1-first-sweep": (
        "EPISODES, MAX_STEPS = 6, 600",
        "import ray; assert result.attrs['engine'] == 'ray' and not ray.is_initialized()",
        2,
    ),
    "2-review-your-game": (
        "STEPS, EPISODES, MAX_STEPS, PLAYERS = 1, 10, 80, ['perfect']",
        "assert review['parameter'] == 'basket'",
        2,
    ),
    "3-hyperparameter-study": ("STEPS, TRIALS, EPISODES = 1000, 2, 4", "assert len(trials) == 2", 2),
    "4-reward-design": (
        "SNAKE_STEPS, CHIPS_STEPS = 1, 60_000",
        "assert any('die on purpose' in str(one.message) for one in said)\n"
        "assert endings(result).loc['hurried'].filter(['fire', 'water']).sum() > 0.9",
        2,
    ),
    "5-a-card-game": (
        f"GAME = {str(NOTEBOOKS.parent / 'games/skirmish/skirmish.py:Skirmish')!r}\n"
        "EPISODES, QUICK = 10, {'player.search_budget': 2, 'opponent.search_budget': 2}",
        "assert len(review['options']) == 6 and review['matchups']['rows'] == ['rush', 'guard', 'trick']",
        2,
    ),
}
# The first notebook shows that Ray works from a kernel. For the others it would only take long to start.
ONE_CORE = "import balance.cluster.pool; balance.cluster.pool.cores = lambda: 1"


@pytest.mark.parametrize("path", sorted(NOTEBOOKS.glob("*.ipynb")), ids=lambda path: path.stem)
def test_a_notebook_runs_and_shows_its_charts_inline(path, open_page):
    notebook = nbformat.read(path, 4)
    assert not any(cell.get("outputs") for cell in notebook.cells)
    smaller, holds, least = SMALL[path.stem]
    at = next(at for at, cell in enumerate(notebook.cells) if "parameters" in cell.metadata.get("tags", ()))
    notebook.cells.insert(at + 1, nbformat.v4.new_code_cell(smaller))
    if path.stem != "1-first-sweep":
        notebook.cells.insert(at + 1, nbformat.v4.new_code_cell(ONE_CORE))
    notebook.cells.append(nbformat.v4.new_code_cell(holds))
    with ThreadPoolExecutor(1) as apart:  # from the browser's event loop
        apart.submit(NotebookClient(notebook, timeout=400).execute).result()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", ())]
    assert "Traceback" not in json.dumps([output for output in outputs if "text" in output])
    shown = [
        html
        for one in outputs
        if "<i" in (html := one.get("data", {}).get("text/html", "")) and "xr-" not in html
    ]
    assert len(shown) >= least
    Path("shown.html").write_text(f"<body data-drawn><meta charset=utf-8>{''.join(shown)}", encoding="utf-8")
    page = open_page("shown.html")
    assert all(image.evaluate("image => image.naturalWidth") for image in page.locator("img").all())
    for frame in page.frames[1:]:
        frame.wait_for_selector(".chart svg")

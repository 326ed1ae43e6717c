"""The report in a browser."""

import slopewise as sw

BROKEN_NUMBERS = """() => {
  const texts = document.createTreeWalker(document.querySelector("main"), NodeFilter.SHOW_TEXT);
  const [range, broken] = [new Range(), []];
  while (texts.nextNode()) {
    for (const { 0: number, index } of texts.currentNode.data.matchAll(/-?\\d[\\d.,e-]*\\d/g)) {
      range.setStart(texts.currentNode, index);
      range.setEnd(texts.currentNode, index + number.length);
      if (range.getClientRects().length > 1) broken.push(number);
    }
  }
  return broken;
}"""


def test_on_a_phone_the_charts_are_stacked_and_numbers_stay_whole(browser, tmp_path):
    table = "the_length_of_the_flipper_in_millimetres,y\n1e4,1e-3\n3e4,-2e-3\n2e4,-7e-3\n"
    sw.fit(table.encode(), lr=1e-10).report(tmp_path / "r.html")
    with browser.new_page() as page:
        page.set_content((tmp_path / "r.html").read_text("utf-8"))
        for width in range(320, 420, 11):
            page.set_viewport_size({"width": width, "height": 700})
            assert page.evaluate(BROKEN_NUMBERS) == []
            assert page.evaluate("document.documentElement.scrollWidth") == width
        charts = [chart.bounding_box() for chart in page.locator("img").all()]
    assert len(charts) >= 3
    assert {chart["x"] for chart in charts} == {charts[0]["x"]}
    assert min(chart["height"] for chart in charts) > 280

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

expect.set_options(timeout=120_000)


@pytest.fixture
def page(server):
    """The page in Chromium. It must raise no error, and ask nothing of any other server."""
    origin, faults = f"http://127.0.0.1:{server['port']}", []
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.on("pageerror", lambda error: faults.append(error))
        page.on("request", lambda sent: sent.url.removeprefix("blob:").startswith(origin) or faults.append(sent.url))
        page.goto(server["links"][0])
        yield page
    assert not faults


def answer(page):
    return page.locator("#report h1")


def test_photographs_lead_to_an_answer_by_keyboard_and_an_object_lights_up_in_every_view(page, command, views):
    question = "How many mugs are on the table?"
    with page.expect_file_chooser() as chooser:
        page.keyboard.press("Tab")
        expect(page.get_by_role("button", name="Add photographs")).to_be_focused()
        page.keyboard.press("Enter")
    chooser.value.set_files(views)
    page.get_by_label("Question", exact=True).fill(question)
    page.keyboard.press("Enter")
    expect(answer(page)).to_have_text(command("infer", "--view", *views, "--question", question)["answer"])
    expect(page.get_by_role("img", name="The table from above")).to_be_visible()
    assert "key" not in page.url

    number = page.locator("tr", has_text="View 1, View 2").first.get_attribute("data-object")
    page.locator(f".key li[data-object='{number}']").first.focus()
    expect(page.locator(f".box:not([data-object='{number}'])").first).to_have_css("opacity", "0.2")
    own = page.locator(f".box[data-object='{number}']")
    assert own.evaluate_all("boxes => boxes.map(box => getComputedStyle(box).opacity)") == ["1", "1"]

    page.get_by_role("button", name="Remove View 2").click()
    expect(answer(page)).to_have_count(0)
    page.get_by_role("button", name="Ask").click()
    expect(answer(page)).to_have_text("at least 1")
    expect(page.locator(".advice")).to_contain_text("Take one more photograph")


def test_the_example_fits_a_phone_and_outlives_its_table(page, server):
    page.set_viewport_size({"width": 360, "height": 740})
    with page.expect_response("**/tables") as opened:
        page.get_by_role("button", name="Try an example").click()
    expect(answer(page)).to_contain_text("2")
    assert page.evaluate("document.documentElement.scrollWidth") == 360

    url = f"{opened.value.url}/{opened.value.json()['id']}"
    assert page.request.delete(url, headers={"authorization": f"Bearer {server['key']}"}).status == 204
    page.get_by_label("Question", exact=True).fill("Is there a banana?")
    page.keyboard.press("Enter")
    expect(answer(page)).to_have_text("true")


def test_a_captures_folder_is_read_whole(page, command, capture):
    page.set_input_files("#folder", capture[0])
    page.get_by_role("button", name="Ask").click()
    expect(answer(page)).to_have_text(command("infer", "--capture", capture[0])["answer"])
    expect(page.get_by_text("Size, cm")).to_be_visible()


def test_errors_are_shown_and_a_files_name_stays_text(page):
    page.get_by_role("button", name="Ask").click()
    expect(page.get_by_role("alert")).to_contain_text("Add a photograph first")
    page.set_input_files("#photos", {"name": "<b>notes.png", "mimeType": "image/png", "buffer": b"no picture"})
    expect(page.get_by_role("alert")).to_contain_text("Cannot add <b>notes.png")

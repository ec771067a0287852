import base64

import openai
import pytest


@pytest.fixture
def client(server):
    return openai.OpenAI(base_url=f"http://127.0.0.1:{server['port']}/v1", api_key=server["key"])


def picture(url):
    return {"type": "image_url", "image_url": {"url": url}}


@pytest.mark.parametrize("question", ["How many mugs are on the table?", "What colour is the table?"])
def test_the_client_gets_the_commands_answer_streamed_or_not(client, command, views, question):
    expected = command("infer", "--view", views[0], "--label", "Base", "--question", question)
    url = f"data:image/png;base64,{base64.b64encode(views[0].read_bytes()).decode()}"
    content = [{"type": "text", "text": "Base:"}, picture(url), {"type": "text", "text": question}]
    request = {"model": client.models.list().data[0].id, "messages": [{"role": "user", "content": content}]}

    whole = client.chat.completions.create(**request)
    assert (whole.choices[0].message.content, whole.worldflow) == (expected["answer"], expected)
    chunks = list(client.chat.completions.create(**request, stream=True))
    assert "".join(chunk.choices[0].delta.content or "" for chunk in chunks) == expected["answer"]
    assert (chunks[-1].choices[0].finish_reason, chunks[-1].worldflow) == ("stop", expected)


def test_refusals_are_the_clients_own_errors(client, views):
    with pytest.raises(openai.BadRequestError, match="fetches and opens nothing"):
        client.chat.completions.create(model="x", messages=[{"role": "user", "content": [picture(views[0].as_uri())]}])
    with pytest.raises(openai.AuthenticationError):
        client.with_options(api_key="other").models.list()

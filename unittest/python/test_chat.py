"""python -m gearshift.chat."""

import io
import re
import sys

import gearshift
import pytest
from gearshift import chat
from gearshift._conversation import ChatFormat, Conversation
from small_decoders import write_chat_folder

END = 256


@pytest.fixture
def folder(tmp_path):
    write_chat_folder(tmp_path)
    return tmp_path


class Scripted:
    """In place of a model and its generator: always gives the same answer."""

    def __init__(self, answer, capacity=1000):
        self.answer = answer
        self.capacity = capacity
        self.metadata = {}
        self.prompts = []

    def generate(self, prompt, max_new_tokens, stop_tokens):
        assert stop_tokens == {END}
        text = bytes(ord("|") if i == END else i for i in prompt).decode()
        self.prompts.append(text)
        return iter([*self.answer.encode(), END])


def test_answers_come_in_whole_characters_and_are_remembered(folder):
    script = Scripted("é😀!")
    conversation = Conversation(script, script, ChatFormat(folder), "Be nice")
    assert list(conversation.answer("Hi", 9)) == ["é", "😀", "!"]
    assert conversation.pace.tokens == 8
    list(conversation.answer("And?", 9))
    assert script.prompts[1] == "s:Be nice|u:Hi|a:é😀!|u:And?|a:"


def test_the_oldest_turns_make_room(folder):
    script = Scripted("ok", capacity=32)
    conversation = Conversation(script, script, ChatFormat(folder), "S")
    for question in "123":
        list(conversation.answer(question, 10))
    assert script.prompts[2] == "s:S|u:2|a:ok|u:3|a:"


def test_prompts_and_typed_lines_give_the_same(folder, capsys, monkeypatch):
    words = [str(folder), "--threads", "1", "--max-new-tokens", "12"]
    assert chat.main([*words, "--prompt", "Hi", "--prompt", "More"]) == 0
    prompted = capsys.readouterr()
    assert len(re.findall(r"[\d.]+ tokens a second", prompted.err)) == 2

    chat_format = ChatFormat(folder)
    generator = gearshift.Generator(gearshift.load(folder).compile())
    tokens = generator.generate([*b"u:Hi", END, *b"a:"], 12, stop_tokens=[END])
    text = chat_format.tokenizer.decode(list(tokens))
    assert prompted.out.startswith(text.rstrip("\ufffd"))

    monkeypatch.setattr(sys, "stdin", io.StringIO("Hi\n\nMore\n"))
    assert chat.main(words) == 0
    assert capsys.readouterr().out == prompted.out


def test_stray_bytes_and_training_tags_do_no_harm(folder, capsys, monkeypatch):
    (folder / "chat_template.jinja").write_text(
        "{%- generation %}{{ messages[0].content }}{% endgeneration -%}"
    )
    hello = [{"role": "user", "content": "Hi"}]
    assert ChatFormat(folder).encode(hello) == [*b"Hi"]
    typed = io.TextIOWrapper(io.BytesIO(b"caf\xe9\n"), "utf-8")
    monkeypatch.setattr(sys, "stdin", typed)
    assert chat.main([str(folder), "--max-new-tokens", "2"]) == 0
    assert "tokens a second" in capsys.readouterr().err


def refusal(capsys, *words):
    assert chat.main([*map(str, words), "--prompt", "Hi"]) == 1
    return capsys.readouterr().err


def test_faults_get_a_message(folder, capsys):
    assert "expected a model's folder" in refusal(capsys, folder / "absent")
    assert "at most 3 tokens" in refusal(capsys, folder, "--capacity", 3)
    assert "top_p" in refusal(capsys, folder, "--top-p", 7)
    template = folder / "chat_template.jinja"
    template.write_text("{{ raise_exception('no users') }}")
    assert "the chat template: no users" in refusal(capsys, folder)
    template.write_text("{{ messages.append(1) }}")
    assert "unsafe" in refusal(capsys, folder)
    template.unlink()
    (folder / "tokenizer_config.json").unlink()
    assert "no chat template" in refusal(capsys, folder)


def test_a_missing_package_gives_the_command(folder, capsys, monkeypatch):
    monkeypatch.delitem(sys.modules, "gearshift._conversation")
    monkeypatch.setitem(sys.modules, "tokenizers", None)
    assert 'pip install "tokenizers>=1"' in refusal(capsys, folder)

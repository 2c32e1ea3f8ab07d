"""Every sentence that a report can show has a Korean form."""

import ast
import json
import re
from collections import Counter
from string import Formatter

from workspace import ROOT

from scorecard.core.sentences import Sentence
from scorecard.reporting.language import catalogue, say

SOURCE = ROOT / "scorecard"
IN_A_PAGE = re.compile(r'Sentence\(\s*("(?:[^"\\]|\\.)*")?')


def in_python(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Call) and getattr(node.func, "id", None) == "Sentence":
            assert isinstance(node.args[0], ast.Constant), f"{path}:{node.lineno}: the template must be a literal"
            yield node.args[0].value


def in_page(path):
    for literal in IN_A_PAGE.findall(path.read_text(encoding="utf-8").replace("function Sentence(", "")):
        assert literal, f"{path}: a template must be a literal in double quotes"
        yield json.loads(literal)


def templates():
    """Each template, and the file that it stands in."""
    readers = {".py": in_python, ".html": in_page, ".js": in_page}
    files = [path for path in sorted(SOURCE.rglob("*")) if path.suffix in readers]
    return {template: path for path in files for template in readers[path.suffix](path)}


def has_words(template):
    return any(re.search("[A-Za-z]", text) for text, *_ in Formatter().parse(template))


def placeholders(template):
    return {tuple(field) for _, *field in Formatter().parse(template) if field[0] is not None}


def test_the_catalogue_has_every_template_with_words_and_no_other():
    used, known = templates(), catalogue("ko").keys()
    missing = [f"{used[one].relative_to(ROOT)}: {one}" for one in used.keys() - known if has_words(one)]
    assert not missing, "add these to a file in scorecard/reporting/korean"
    assert sorted(known - used.keys()) == []


def test_a_translation_is_korean_and_keeps_the_placeholders():
    for english, korean in catalogue("ko").items():
        assert placeholders(korean) == placeholders(english), english
        assert re.search("[가-힣]|%p", korean), english


def test_no_template_is_translated_twice():
    files = (SOURCE / "reporting" / "korean").glob("*.json")
    entries = Counter(key for file in files for key, _ in json.loads(file.read_bytes(), object_pairs_hook=list))
    assert [template for template, times in entries.items() if times > 1] == []


def test_sentences_within_a_sentence_are_translated_and_peoples_words_are_not():
    assert say(Sentence("at least {amount}", amount=Sentence("{seconds} s", seconds=3)), "ko") == "최소 3초"
    assert say(Sentence("Configuration {name}", name="Failed {x}"), "ko") == "구성 Failed {x}"
    assert say("Failed", "ko") == "Failed"

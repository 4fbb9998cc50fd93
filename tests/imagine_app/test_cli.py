import json
import subprocess
import sys

import pytest

from imagine.books.samples import example_books
from imagine.books.writers import BOOK_FIELDS, book_record, write_table
from tests.support.corpus import made_up_books

BOOK = example_books()[2]


def test_help_loads_nothing_heavy():
    program = (
        "import sys, imagine_app.cli; print(*{'torch', 'gradio', 'numpy', 'sqlalchemy', 'pydantic'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", program]).strip() == b""


def test_one_book(cli, tmp_path):
    (tmp_path / "cover.jpg").write_bytes(BOOK.cover)
    assert json.loads(cli("predict", "--cover", tmp_path / "cover.jpg", "--json").stdout)["branch"] == "visual"
    assert "Cookbooks" in cli("predict", "--blurb", BOOK.blurb).stdout
    assert "at least one" in cli("predict", code=1).output


def test_a_table_with_bad_rows(cli, tmp_path):
    (tmp_path / "cover.jpg").write_bytes(BOOK.cover)
    (table := tmp_path / "books.csv").write_text("id,title,cover\na,Soups,cover.jpg\nb,,\nc,Stews,gone.jpg\n")
    result = cli("predict", table, "--out", tmp_path / "out.jsonl")
    lines = [json.loads(line) for line in (tmp_path / "out.jsonl").read_text().splitlines()]
    assert [(line["id"], "genres" in line, "warning" in line) for line in lines] == [
        ("a", 1, 0),
        ("b", 0, 0),
        ("c", 1, 1),
    ]
    forced = json.loads(cli("predict", table, "--branch", "visual").stdout.splitlines()[2])
    assert lines[2]["branch"] == "textual" and forced["scores"] != pytest.approx(lines[2]["scores"], abs=0.1)
    assert "Row 3: Give at least one" in result.stderr and "Row 4: The cover gone.jpg" in result.stderr
    assert "is the input" in cli("predict", table, "--out", table, code=2).output


def test_evaluate_and_its_offline_report(cli, tmp_path):
    write_table(table := tmp_path / "books.jsonl", BOOK_FIELDS, map(book_record, made_up_books(18)))
    figures = json.loads(cli("evaluate", table, "--json", "--report", tmp_path / "report.html").stdout)
    assert figures["level1"] > 90 and figures["level2"]["all"]["micro_f1"] == figures["micro_f1"] > 60
    assert "F1 by genre" in (tmp_path / "report.html").read_text()
    assert "hamming loss" in cli("evaluate", table).stdout


def test_the_store_from_import_to_restore(cli, tmp_path, monkeypatch):
    write_table(table := tmp_path / "books.csv", BOOK_FIELDS, map(book_record, made_up_books(3)))
    assert "Volume" in cli("books", "import", table, "--preview").stdout
    assert cli("books", "import", table).stdout.startswith("3 books added")
    assert "/join?token=" in cli("users", "invite", "Ann", "--role", "reviewer").stdout
    assert json.loads(cli("agreement", "--json").stdout)["alpha"] is None
    backup = cli("backup").stdout.strip()
    monkeypatch.setenv("IMAGINE_HOME", str(tmp_path / "new"))
    cli("restore", backup)
    assert "reviewer" in cli("users").stdout
    cli("consensus", "--out", tmp_path / "final.csv")
    assert (tmp_path / "final.csv").read_text().splitlines()[2] == "0-1,Sci-Fi & Fantasy,fiction,1.0,imported"


@pytest.mark.parametrize(
    "command", [("models", "use", "none"), ("users", "reset", "Nobody"), ("books", "export", "--out", "a.pdf")]
)
def test_an_error_is_one_line(cli, command):
    assert cli(*command, code=1).output.count("\n") == 1


def test_a_command_prints_no_warnings_even_after_it_loaded_the_compiler(model):
    """The first prediction on a machine converts the encoders, which imports `torch._dynamo` and with it Triton."""
    program = "import torch._dynamo; from imagine_app.cli import main; main(['predict', '--title', 'Emma'])"
    run = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True)
    assert "fiction" in run.stdout and run.stderr == ""

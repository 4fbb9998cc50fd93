import json
import os
import subprocess
import sys

from imagine_app.ui.batches import growing_batches


def test_json_and_tables_are_printed_on_a_console_without_their_letters(cli):
    cli("projects", "create", "книги")
    command, console = (
        [sys.executable, "-m", "imagine_app", "projects", "list"],
        os.environ | {"PYTHONIOENCODING": "cp1252"},
    )
    assert json.loads(subprocess.check_output([*command, "--json"], env=console))[1]["name"] == "книги"
    assert b"\\u043a" in subprocess.check_output(command, env=console)


def test_a_pages_progress_moves_from_the_first_book():
    assert list(map(len, growing_batches(range(100)))) == [1, 2, 4, 8, 16, 32, 32, 5]

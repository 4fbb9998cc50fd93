"""Work does not grow with the project. It is counted in steps of SQLite's virtual machine, which no load changes."""

from contextlib import closing

from sqlalchemy import event

from annotation.projects.directory import open_project
from benchmarks.scale import work
from tests.support.large_project import fill


def steps_of_each_task(folder, copies):
    steps, found = [], {}
    with closing((project := open_project(folder=folder)).store):
        fill(project, 1500, copies, waiting=30)
        event.listen(
            project.store.engine, "checkout", lambda db, *_: db.set_progress_handler(lambda: steps.append(1), 50)
        )
        for name, task in work(project).items():
            steps.clear()
            task()
            found[name] = len(steps)
    return found


def test_ten_times_the_books_take_no_more_work(tmp_path):
    small, large = (steps_of_each_task(tmp_path / str(copies), copies) for copies in (4, 40))
    assert small["search, a common word"] > 100
    assert {name: (small[name], steps) for name, steps in large.items() if steps > 2 * small[name] + 50} == {}

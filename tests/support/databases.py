import os
import uuid
from contextlib import contextmanager

import psycopg

POSTGRES = os.environ.get("IMAGINE_TEST_POSTGRES")


@contextmanager
def postgres_database(options=""):
    name = f"test_{uuid.uuid4().hex}"
    with psycopg.connect(POSTGRES, autocommit=True) as admin:
        admin.execute(f"CREATE DATABASE {name} {options}")
        try:
            yield f"{POSTGRES.rpartition('/')[0]}/{name}"
        finally:
            admin.execute(f"DROP DATABASE {name} WITH (FORCE)")

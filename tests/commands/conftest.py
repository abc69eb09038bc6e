import pytest
from running import Shell
from spies import mixed_table


@pytest.fixture(scope="session")
def shell(tmp_path_factory):
    """One home for most command tests, since creating its two databases takes a while."""
    folder = tmp_path_factory.mktemp("a user's folder")
    mixed_table(240, labels=["007", "=1+1", "naïve, <b>"]).rename(columns={"a": "温度 <i>"}).to_csv(
        folder / "classes.csv", index=False
    )
    mixed_table(240).to_csv(folder / "numbers.csv", index=False)
    return Shell(folder)


@pytest.fixture(scope="session")
def study(shell):
    """A finished default study of three classes, whose stack is registered."""
    flags = "--repeats 1 --ship stack --register shipped"
    return shell.json(f"compare classes.csv --target y {flags}")

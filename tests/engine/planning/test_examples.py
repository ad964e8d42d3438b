"""An example with a package of its own is checked only once that is installed."""

from support.checking import plan_of
from support.node_projects import installed
from support.planning import BARE, manifest


def test_an_example_that_is_not_installed_is_named_and_any_other_package_fails(projects):
    own = manifest({"lint": "oxlint"}, dependencies={"left": "1"})
    project = projects.plain({"examples/a/package.json": own, "web/package.json": own}, git=False)
    plan = plan_of(project, environ=BARE)
    assert [spec.name for spec in plan.specs] == ["oxlint:web"]
    [check] = plan.not_run
    assert check.name == "oxlint:examples/a" and "left is not installed" in check.advice
    project.write({f"examples/a/{path}": text for path, text in installed("left", "").items()})
    plan = plan_of(project, environ=BARE)
    assert ({spec.name for spec in plan.specs}, plan.not_run) == ({"oxlint:web", "oxlint:examples/a"}, ())

"""Every job that a project declares, the most telling first: CI is what a change has to pass."""

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial

from lidar_engine.checking.project import Project, once_per_plan
from lidar_engine.planning.ci import git_hooks, github, gitlab, pre_commit, targets
from lidar_engine.planning.ci.lines import CiJob, UnreadableFile, unreadable_job

_log = logging.getLogger(__name__)
# The files of CI services that we don't read.
_OTHER_SERVICES = (
    ".circleci/config.yml",
    ".travis.yml",
    "azure-pipelines.yml",
    "bitbucket-pipelines.yml",
    "Jenkinsfile",
    ".buildkite/pipeline.yml",
)


@once_per_plan
def service_jobs(project: Project) -> Sequence[CiJob]:
    """Returns the jobs of GitHub and GitLab. The checks and the tests are both taken from them."""
    jobs = []
    for path in github.files(project):
        jobs += _guarded(path, partial(github.jobs, project, path))
    return jobs + _guarded(gitlab.CONFIG, partial(gitlab.jobs, project))


def all_jobs(project: Project) -> Iterator[CiJob]:
    yield from service_jobs(project)
    yield from _guarded("package.json", partial(targets.jobs, project))
    yield from _guarded(pre_commit.CONFIG, partial(pre_commit.jobs, project))
    yield from _guarded("lefthook.yml", partial(git_hooks.lefthook_jobs, project))
    yield from git_hooks.husky_jobs(project)
    for path in filter(project.has, _OTHER_SERVICES):
        yield _unread(path, "only GitHub's and GitLab's CI files are read")


def _guarded(path: str, jobs: Callable[[], Iterable[CiJob]]) -> list[CiJob]:
    """A file that can't be read is named, and the others go on."""
    try:
        return list(jobs())
    except UnreadableFile as error:
        return [_unread(error.path, f"{error.fault}; correct it")]
    except Exception as error:
        _log.exception("%s could not be read", path)
        return [_unread(path, f"it could not be read ({type(error).__name__})")]


def _unread(path: str, why: str) -> CiJob:
    return unreadable_job(path.removeprefix(".github/workflows/"), path, why)

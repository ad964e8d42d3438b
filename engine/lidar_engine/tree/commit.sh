# Gives a mirror a git repository of its own, with the project's history and the work committed on top.
# It runs in the sandbox, since commands can write in that repository.
#
# Usage: commit.sh PROJECT COMMON_FOLDER MIRROR REPOSITORY COMMIT [SUBMODULE...]
#
# With a COMMIT, the mirror holds an earlier tree that stands on it. With "", the work is read from the
# project, since the command that asked for git may have changed the mirror already.
set -eu
project=$1 common=$2 mirror=$3 repository=$4 parent=$5
shift 5
unset GIT_DIR GIT_WORK_TREE GIT_INDEX_FILE GIT_COMMON_DIR GIT_OBJECT_DIRECTORY GIT_NAMESPACE

work=$mirror branch=
if [ -z "$parent" ]; then
  work=$project
  parent=$(git -C "$project" rev-parse --quiet --verify HEAD) || parent=
  branch=$(git -C "$project" symbolic-ref --quiet HEAD) || branch=
fi

mkdir -p "$repository/objects/info" "$repository/new-objects" "$repository/info"
cd "$repository"
rm -rf refs logs hooks ./*.lock MERGE_HEAD shallow
mkdir refs
[ "$repository" = "$mirror/.git" ] || printf 'gitdir: %s\n' "$repository" > "$mirror/.git"
printf '%s\n' "$common/objects" "$repository/new-objects" > objects/info/alternates
[ ! -f "$common/shallow" ] || cat "$common/shallow" > shallow
{
  [ ! -f "$common/info/exclude" ] || cat "$common/info/exclude"
  printf '\nnode_modules\n.venv\n'
} > info/exclude
git --git-dir="$common" for-each-ref --format='%(objectname) %(refname)' > packed-refs
printf 'ref: %s\n' "${branch:-refs/heads/mirror}" > HEAD
{
  # The project's settings come first, for its filters, line endings and remotes.
  printf '[include]\npath = "%s"\n' "$(printf %s "$common/config" | sed 's/["\\]/\\&/g')"
  printf '[core]\nbare = false\nhooksPath = /dev/null\nfsmonitor =\nsplitIndex = false\nsparseCheckout = false\n'
  printf 'untrackedCache = false\nlogAllRefUpdates = false\nsafecrlf = false\n[gc]\nauto = 0\n'
  printf '[user]\nname = lidar-harness\nemail = lidar-harness@localhost\n'
  if [ ${#parent} -eq 64 ]; then
    printf '[core]\nrepositoryFormatVersion = 1\n[extensions]\nobjectFormat = sha256\n'
  fi
} > config

# The project's index spares git from reading every file, unless it is split or overlooks some files.
if [ "$work" = "$project" ] && [ ! -e work-index ]; then
  theirs=$(git -C "$project" rev-parse --absolute-git-dir)
  if ! ls "$theirs" | grep -q '^sharedindex' && ! git -C "$project" ls-files -v | grep -q '^[^H]'; then
    cp -p "$theirs/index" work-index 2> /dev/null || true
  fi
fi

export GIT_DIR="$repository" GIT_WORK_TREE="$work" GIT_INDEX_FILE="$repository/work-index"
cd "$work"
if [ -n "$parent" ]; then git read-tree --reset "$parent"; else git read-tree --empty; fi
git update-index -q --refresh > /dev/null || true
tree=$(
  # Where git could see the project's objects, it would touch each one that it need not write again.
  export GIT_OBJECT_DIRECTORY="$repository/new-objects"
  git ls-files -z --modified --others --exclude-standard |
    git update-index -z --add --remove --replace --stdin 2> /dev/null
  [ $# -eq 0 ] || GIT_WORK_TREE="$mirror" git -C "$mirror" update-index --add -- "$@"
  git write-tree --missing-ok
)
commit=$parent
if [ -z "$parent" ] || [ "$tree" != "$(git rev-parse "$parent^{tree}")" ]; then
  commit=$(git commit-tree --no-gpg-sign -m "Uncommitted work" ${parent:+-p "$parent"} "$tree")
fi

export GIT_WORK_TREE="$mirror" GIT_INDEX_FILE="$repository/index"
cd "$mirror"
if [ -n "$branch" ]; then
  git update-ref HEAD "$commit"
else
  git update-ref --no-deref HEAD "$commit"
fi
git read-tree --reset HEAD
# For a commit hook, which needs the work staged on top of this commit.
printf '%s\n' "${parent:-$commit}" > "$repository/PROJECT_HEAD"

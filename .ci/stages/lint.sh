# shellcheck shell=sh
# clang-format, shellcheck, ruff and mypy. All four run, even if one objects.
. .ci/common.sh

install_packages git clang-format shellcheck
use_python
status=0

echo clang-format
sources '*.c' '*.cpp' '*.h' '*.cl' | xargs clang-format --dry-run --Werror || status=1

echo shellcheck
{
    sources '*.sh'
    sources | xargs grep -I -l -E '^#!/(usr/)?bin/(env )?(ba)?sh'
} | sort -u | xargs shellcheck || status=1

echo ruff
ruff check --quiet . || status=1
ruff format --quiet --diff . || status=1

# A folder at a time, as scripts in different folders may share a name.
echo mypy
for folder in $(sources '*.py' ':!tests' | xargs -n 1 dirname | sort -u); do
    mypy --cache-dir "$cache/mypy" "$folder"/*.py || status=1
done
exit $status

# Sourced by the other scripts: makes .venv in the checkout, and puts it on the PATH.
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)

refuse() {
  echo "v2xgym needs $1" >&2
  exit 2
}

if [ ! -e "$root/.venv/ready" ]; then
  python=${PYTHON:-python3}
  "$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))' ||
    refuse "Python 3.11 or later. Name yours: PYTHON=python3.12 $0"
  # pip would find these missing only after it has downloaded torch.
  headers=$("$python" -c 'import sysconfig; print(sysconfig.get_path("include"))')
  printf '#include <span>\n#include <Python.h>\n' |
    ${CXX:-c++} -std=c++20 -I "$headers" -E -x c++ - >/dev/null ||
    refuse "a C++20 compiler and Python's headers. On Debian or Ubuntu: apt install g++ python3-dev"
  "$python" -m venv "$root/.venv"
  "$root/.venv/bin/python" -m pip install --quiet 'pip>=25.1' >&2 # for dependency groups
  touch "$root/.venv/ready"
fi
export PATH="$root/.venv/bin:$PATH"
echo "Installing into .venv and building the C++. The first time, this takes a few minutes ..." >&2

install() {
  (cd "$root" && python -m pip install --quiet --constraint constraints.txt "$@") >&2
}

# The build tools stay in .venv, so that the next build compiles only what has changed.
build() {
  install --group build
  install --no-build-isolation "$@"
}

# Installs the checkout in editable mode. Its build, with the C++ tests, stays in build/develop.
install_for_development() {
  install "$@"
  build --editable '.[onnx,parquet,ray,sumo,tensorboard]' \
    -Cbuild-dir=build/develop -Ccmake.define.V2XGYM_DEVELOP=ON
}

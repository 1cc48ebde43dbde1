# Sourced by the other scripts: makes .venv in the checkout, and puts it on the PATH.
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)

if [ ! -e "$root/.venv/ready" ]; then
  python=${PYTHON:-python3}
  if ! "$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))'; then
    echo "v2xgym needs Python 3.11 or later. Name yours: PYTHON=python3.12 $0" >&2
    exit 2
  fi
  "$python" -m venv "$root/.venv"
  "$root/.venv/bin/python" -m pip install --quiet 'pip>=25.1' >&2 # for dependency groups
  touch "$root/.venv/ready"
fi
export PATH="$root/.venv/bin:$PATH"

install() {
  (cd "$root" && python -m pip install --quiet --constraint constraints.txt "$@") >&2
}

# Installs the checkout in editable mode. Its build, with the C++ tests, stays in build/develop.
install_for_development() {
  echo "Installing into .venv and building the C++ ..." >&2
  install --group build "$@"
  install --no-build-isolation --editable '.[onnx,parquet,ray,sumo,tensorboard]' \
    -Cbuild-dir=build/develop -Ccmake.define.V2XGYM_DEVELOP=ON
}

# Shared by the scripts in this folder, which all work from the repository's root.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

# Meson's folder. It is kept, so that only what changed is compiled again.
build=$PWD/build-install
build_packages=(
  g++ pkg-config python3-dev python3-venv libfmt-dev nlohmann-json3-dev opencl-c-headers
  libdlpack-dev
)

# Installs those of the named Debian packages that are missing.
install_system_packages() {
  local missing=() name as_root=()
  for name in "$@"; do
    [[ $(dpkg-query -Wf '${Status}' "$name" 2>/dev/null) == *"ok installed" ]] || missing+=("$name")
  done
  ((${#missing[@]})) || return 0
  ((EUID == 0)) || as_root=(sudo)
  "${as_root[@]}" apt-get update
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install --yes --no-install-recommends "${missing[@]}"
}

# Makes .venv and activates it, unless a virtual environment is active already.
activate_environment() {
  if [[ -z ${VIRTUAL_ENV:-} ]]; then
    [[ -x .venv/bin/pip ]] || python3 -m venv .venv
    source .venv/bin/activate
  fi
}

# install_cyoffload REQUIREMENT [PIP_OPTION...] installs this checkout and all that it needs.
install_cyoffload() {
  install_system_packages "${build_packages[@]}"
  activate_environment
  python -m pip install --quiet "pip>=23.1" meson-python ninja Cython
  echo "Building cyoffload; the first time takes a few minutes."
  python -m pip install --quiet --no-build-isolation -Cbuild-dir="$build" "$@"
}

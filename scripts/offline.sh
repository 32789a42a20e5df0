# source scripts/offline.sh [MESON_OPTION...]
# Builds cyoffload with Meson alone, and makes it usable in this shell. Run it from the root.
build=$PWD/${build_name:-build-offline}
meson setup --reconfigure "$build" -Dpython.platlibdir="$build/site" "$@" &&
  meson install -C "$build" --quiet || return

# What pip would make of [project.scripts].
mkdir -p "$build/bin"
printf '#!/bin/sh\nexec python3 -m cyoffload "$@"\n' >"$build/bin/cyoffload"
printf '#!/bin/sh\nexec python3 -c "%s" "$@"\n' \
  "import cyoffload.build; cyoffload.build.cython_main()" >"$build/bin/cyoffload-cython"
chmod +x "$build"/bin/*
export PATH=$build/bin:$PATH PYTHONPATH=$build/site${PYTHONPATH:+:$PYTHONPATH}

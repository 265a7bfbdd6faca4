# For rattler-build; `make conda` builds it. The package depends on no MPI and no Python, and so suits every environment.
package:
  name: rtau
  version: ${{ load_from_file("../Cargo.toml").workspace.package.version }}

source:
  path: ..

build:
  script:
    - CARGO_TARGET_DIR=target CARGO_ENCODED_RUSTFLAGS="-Clinker=$CC" scripts/install "$PREFIX"
    - patchelf --remove-rpath "$PREFIX/bin/rtau" "$PREFIX/lib/rtau/librtau.so"
    - python scripts/licences.py >"$PREFIX/share/licenses/rtau/dependencies.txt"
    # The module is the same for every Python, so activation puts it on the path.
    - mkdir -p "$PREFIX"/etc/conda/{activate,deactivate}.d
    - echo 'export PYTHONPATH="$CONDA_PREFIX/lib/rtau/python${PYTHONPATH:+:$PYTHONPATH}"' >"$PREFIX/etc/conda/activate.d/rtau.sh"
    - echo 'PYTHONPATH=${PYTHONPATH#"$CONDA_PREFIX/lib/rtau/python"}; PYTHONPATH=${PYTHONPATH#:}' >"$PREFIX/etc/conda/deactivate.d/rtau.sh"
  dynamic_linking:
    # A preloaded library must not bring libraries of this environment into a program from outside it.
    binary_relocation: false

requirements:
  build:
    - gcc_${{ target_platform }}
    - sysroot_${{ target_platform }} 2.17.*
    - rust >=1.94
    - python >=3.11
    - patchelf
  ignore_run_exports:
    by_name: [libgcc, libgcc-ng]

tests:
  - script:
      - rtau run --io -- head -c 1 "$PREFIX/bin/rtau"
      - rtau pprof -l | grep -F 'read()'

about:
  summary: Profiles parallel programs, and says what is slow and why
  license: MIT OR Apache-2.0
  license_file: [LICENSE-MIT, LICENSE-APACHE]

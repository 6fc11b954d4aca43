# The peers, linters and Python packages that development needs. The product needs none of them.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python
  - python-duckdb
  - postgresql=18
  - numpy
  - pyarrow
  - distributed
  - pandas
  - polars
  - pip
  - scikit-build-core
  - pytest
  - ruff
  - mypy

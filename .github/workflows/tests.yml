name: tests

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  tests:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version-file: .python-version
          cache: pip
      - name: Open3D's system libraries, and torch without CUDA
        if: runner.os == 'Linux'
        run: |
          sudo apt-get update -qq
          sudo apt-get install -y -qq --no-install-recommends libusb-1.0-0 libgl1 libgomp1
          pip install torch --index-url https://download.pytorch.org/whl/cpu
      - run: pip install --editable ".[test,lint]"
      - run: pytest --quiet
      - run: bash scripts/test-checked --quiet
      - if: runner.os == 'Linux'
        run: bash scripts/lint

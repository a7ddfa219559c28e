# The README's commands on real Windows, macOS and Linux, and the linters. `.ci/run` holds the full set of checks.
name: test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  readme:
    strategy:
      fail-fast: false
      matrix:
        os: [windows-latest, macos-latest, macos-15-intel, ubuntu-latest, ubuntu-24.04-arm]
        python: ["3.11", "3.14"]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
      - run: pip install uv
      - run: uv run generate.py sample_images/photos/mountains.jpg -o out.jpg
      - run: uv run pytest

  lint:
    runs-on: ubuntu-latest
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.14"
      - run: pip install uv
      - run: uv sync --group ci
      - run: uv run ruff check .
      - run: uv run ruff format --check .
      - run: uv run mypy
      - run: uv run lint-imports
      - run: shellcheck .ci/run .ci/wine .ci/platforms Studio.command
      - run: npx --yes @biomejs/biome@2 ci style/web
      - run: npx --yes --package typescript@5 tsc --project style/web/jsconfig.json

name: Test

on:
  pull_request:
  workflow_call:

permissions:
  contents: read

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        part: [unit, control-plane, oldest-kubernetes, kubelet]
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    env:
      PART: ${{ matrix.part }}
    steps:
      - uses: actions/checkout@v6
        # The upgrade test builds the previous release from its commit.
        with: {fetch-depth: 0}
      - uses: actions/setup-java@v5
        with: {distribution: temurin, java-version: "25"}
      - uses: mamba-org/setup-micromamba@v2
      - run: sudo --preserve-env=JAVA_HOME,MAMBA_EXE scripts/test --only "$PART"

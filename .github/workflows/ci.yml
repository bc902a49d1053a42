name: ci

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ci-${{ github.ref }}
  cancel-in-progress: true

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 75
    steps:
      - uses: actions/checkout@v5
        with:
          # make api compares with an earlier commit.
          fetch-depth: 0
      - uses: actions/setup-go@v6
        with:
          go-version-file: go.mod
      - id: servers
        uses: actions/cache/restore@v5
        with:
          path: ~/.cache/sunder
          key: servers-${{ hashFiles('systems/**/*.go', 'scenarios/**') }}
          restore-keys: servers-
      - name: Allow the user namespaces of the local runtime
        run: sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
      - run: .ci/run
      # actions/cache alone would save nothing after a failed test.
      - if: ${{ !cancelled() && steps.servers.outputs.cache-hit != 'true' }}
        uses: actions/cache/save@v5
        with:
          path: ~/.cache/sunder
          key: ${{ steps.servers.outputs.cache-primary-key }}

  workflows:
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-go@v6
        with:
          go-version-file: go.mod
      - run: make lint-workflows

name: nightly

on:
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch:
    inputs:
      budget:
        description: The time for each job's campaign, at most 4h
        default: 1h
      seed:
        description: The seed of an earlier night, to run its plans again

permissions:
  contents: read

env:
  BUDGET: ${{ inputs.budget || '1h' }}
  SEED: ${{ inputs.seed || github.run_number }}

jobs:
  shard:
    runs-on: ubuntu-24.04
    timeout-minutes: 270
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3]
    steps:
      - uses: actions/checkout@v5
      - uses: ./.github/actions/campaign
        with:
          campaign: nightly
          shard: ${{ matrix.shard }}/${{ strategy.job-total }}
          seed: ${{ env.SEED }}
          budget: ${{ env.BUDGET }}
          known: .github/known.yaml

  # These run from upstream's own images and archives.
  published:
    runs-on: ubuntu-24.04
    timeout-minutes: 270
    strategy:
      fail-fast: false
      matrix:
        system: [scylla, fleet, dgraph]
    steps:
      - uses: actions/checkout@v5
      - uses: ./.github/actions/campaign
        with:
          campaign: ${{ matrix.system }}
          seed: ${{ env.SEED }}
          budget: ${{ env.BUDGET }}
          known: .github/known.yaml

  # No other job compiles for arm64 and macOS.
  release:
    runs-on: ubuntu-24.04
    timeout-minutes: 150
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-go@v6
        with:
          go-version-file: go.mod
      - name: Allow the user namespaces of the local runtime
        run: sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
      - run: make install-check endurance

  report:
    needs: [shard, published]
    if: ${{ !cancelled() }}
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-go@v6
        with:
          go-version-file: go.mod
      - uses: actions/download-artifact@v7
        with:
          pattern: sunder-*
          path: sunder-runs/nightly
      - run: make nightly-report CAMPAIGN_OUT=sunder-runs/nightly
      - uses: actions/upload-artifact@v6
        with:
          name: nightly-report
          path: sunder-runs/nightly
          retention-days: 14

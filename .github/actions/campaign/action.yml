name: sunder campaign
description: Runs a campaign, writes its summary to the job's page, and uploads its reports. Needs Linux, Docker and make.

inputs:
  campaign:
    description: A system, a built-in campaign, or a campaign file.
    required: true
  budget:
    description: How long it may take, such as 30m. Keep the job's time-out well above this.
    default: ""
  shard:
    description: The part to run, as I/N.
    default: 1/1
  seed:
    description: Decides every run. All shards need the same one.
    default: ${{ github.run_number }}
  parallel:
    description: How many clusters run at once.
    default: ""
  known:
    description: A file of signatures that do not fail the job.
    default: ""
  flags:
    description: Further flags of sunder campaign, as shell words.
    default: ""
  out:
    description: The folder for the reports.
    default: sunder-runs/campaign
  artifact:
    description: The name of the upload, which must be unique within the workflow's run.
    default: sunder-${{ github.job }}-${{ strategy.job-index }}

runs:
  using: composite
  steps:
    - uses: actions/setup-go@v6
      with:
        go-version: stable
        cache: false

    # Servers that are built from source take minutes the first time.
    - id: servers
      uses: actions/cache/restore@v5
      with:
        path: ~/.cache/sunder
        key: sunder-servers-${{ runner.arch }}-${{ github.job }}-${{ strategy.job-index }}-${{ github.run_id }}
        restore-keys: sunder-servers-${{ runner.arch }}-${{ github.job }}-

    - name: Build sunder
      shell: bash
      run: make -C "$GITHUB_ACTION_PATH/../../.." build

    - name: Run the campaign
      shell: bash
      env:
        CAMPAIGN: ${{ inputs.campaign }}
        CAMPAIGN_OUT: ${{ inputs.out }}
        CAMPAIGN_FLAGS: ${{ inputs.flags }}
        BUDGET: ${{ inputs.budget }}
        KNOWN: ${{ inputs.known }}
        PARALLEL: ${{ inputs.parallel }}
        SEED: ${{ inputs.seed }}
        SHARD: ${{ inputs.shard }}
      run: |
        root=$GITHUB_ACTION_PATH/../../..
        make -f "$root/make/nightly.mk" nightly-run SUNDER="$root/bin/sunder"

    # actions/cache alone would save nothing after a finding, which fails the job.
    - if: always()
      uses: actions/cache/save@v5
      with:
        path: ~/.cache/sunder
        key: ${{ steps.servers.outputs.cache-primary-key }}

    - name: Write the summary
      if: always()
      shell: bash
      env:
        CAMPAIGN_OUT: ${{ inputs.out }}
      run: make -s -f "$GITHUB_ACTION_PATH/../../../make/nightly.mk" nightly-summary >> "$GITHUB_STEP_SUMMARY"

    - if: always()
      uses: actions/upload-artifact@v6
      with:
        name: ${{ inputs.artifact }}
        path: ${{ inputs.out }}
        retention-days: 14

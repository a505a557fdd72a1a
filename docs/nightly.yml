# Builds an optimized clang each night on GitHub's hosted runners. Copy it to .github/workflows/ in a public repository,
# since the runners of private ones have too little memory, and set the repository variable PGO_DRIVER_REPOSITORY to the
# git address of pgo-driver.
#
# A job may take 6 hours, so each of the three builds gets one. They run in turn, and hand on the work directory.
name: Optimized toolchain

on:
  schedule:
    - cron: "0 2 * * *"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  stage1:
    runs-on: ubuntu-latest
    container: debian:12
    timeout-minutes: 360
    env:
      UNTIL: stage1
    steps: &steps
      - name: Install pgo-driver and LLVM
        env:
          REPOSITORY: ${{ vars.PGO_DRIVER_REPOSITORY }}
        run: |
          apt-get update && apt-get install -y git ca-certificates zstd
          git clone --depth 1 -- "$REPOSITORY" /opt/pgo-driver
          /opt/pgo-driver/scripts/setup clang && /opt/pgo-driver/scripts/build
          cmake --install /opt/pgo-driver/build
      - uses: actions/checkout@v4
        with:
          repository: llvm/llvm-project
          ref: llvmorg-22.1.8
          path: llvm-project
      - uses: actions/cache@v4
        with:
          path: profiles
          key: profiles-${{ github.run_id }}-${{ env.UNTIL }}
          restore-keys: profiles-
      - if: env.UNTIL != 'stage1'
        uses: actions/download-artifact@v4
        with:
          name: work
      - if: env.UNTIL != 'stage1'
        run: tar -xf work.tar.zst && rm work.tar.zst
      # No two builds share a job, so none could use the files that another has parsed.
      - run: |
          echo '{ "version": 1, "name": "clang-bolt-pgo", "extends": "clang-bolt-pgo", "project": { "share_front_end": false } }' > nightly.json
          pgo-driver run nightly.json --work-dir work --memory 14G --reuse-profiles profiles --until "$UNTIL"
      - if: always()
        uses: actions/upload-artifact@v4
        with:
          name: report-${{ env.UNTIL }}
          path: |
            work/report.html
            work/junit.xml
      - if: env.UNTIL != 'installed-test'
        run: pgo-driver pack --work-dir work -o work.tar.zst
      - if: env.UNTIL != 'installed-test'
        uses: actions/upload-artifact@v4
        with:
          name: work
          path: work.tar.zst
          overwrite: true
          compression-level: 0
          retention-days: 1
      - if: env.UNTIL == 'installed-test'
        uses: actions/upload-artifact@v4
        with:
          name: toolchain
          path: |
            work/clang-bolt-pgo.tar.gz
            work/clang-bolt-pgo.tar.gz.sha256
            work/manifest.json

  train:
    needs: stage1
    runs-on: ubuntu-latest
    container: debian:12
    timeout-minutes: 360
    env:
      UNTIL: train
    steps: *steps

  optimize:
    needs: train
    runs-on: ubuntu-latest
    container: debian:12
    timeout-minutes: 360
    env:
      UNTIL: installed-test
    steps: *steps

# Builds an optimized clang each night. Copy it to .github/workflows/ in a repository of your own.
# It assumes runners on which pgo-driver and LLVM are installed, and that all check out to the same path.
name: Optimized toolchain

on:
  schedule:
    - cron: "0 2 * * *"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  compile:
    runs-on: [self-hosted, linux]
    timeout-minutes: 720
    steps:
      - uses: actions/checkout@v4
        with:
          repository: llvm/llvm-project
          path: llvm-project
      - uses: actions/cache/restore@v4
        with:
          path: profiles
          key: profiles-${{ github.run_id }}
          restore-keys: profiles-
      - run: pgo-driver run clang-bolt-pgo --work-dir work --reuse-profiles profiles --until pgo
      # The source goes along, and in this format, because Ninja compares times to the nanosecond.
      - run: tar --format=posix --zstd -cf state.tar.zst llvm-project work profiles
      - uses: actions/upload-artifact@v4
        with:
          name: state
          path: state.tar.zst
          compression-level: 0
          retention-days: 1
      - uses: actions/upload-artifact@v4
        if: failure()
        with:
          name: report
          path: work/report.html

  finish:
    needs: compile
    runs-on: [self-hosted, linux]
    timeout-minutes: 720
    steps:
      - uses: actions/download-artifact@v4
        with:
          name: state
      - run: rm -rf llvm-project work profiles && tar -xf state.tar.zst
      - run: pgo-driver run clang-bolt-pgo --work-dir work --reuse-profiles profiles
      - uses: actions/cache/save@v4
        if: always()
        with:
          path: profiles
          key: profiles-${{ github.run_id }}
      - uses: actions/upload-artifact@v4
        with:
          name: toolchain
          path: |
            work/clang-bolt-pgo.tar.gz
            work/clang-bolt-pgo.tar.gz.sha256
            work/manifest.json
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: report
          path: |
            work/report.html
            work/junit.xml

# Builds the project with profile-guided optimization each night, and uploads the result with its report.
# Set the repository variable PGO_DRIVER_REPOSITORY to the git address of pgo-driver.
name: Optimized build

on:
  schedule:
    - cron: "17 3 * * *"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  optimize:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
        with:
          submodules: recursive
      # Install the project's own dependencies here.
      - uses: ./.github/actions/pgo-driver
        with:
          recipe: "@RECIPE@"
          repository: ${{ vars.PGO_DRIVER_REPOSITORY }}

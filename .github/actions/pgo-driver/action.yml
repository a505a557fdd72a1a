name: pgo-driver
description: Builds a project with profile-guided optimization, reusing the profiles and parsed files of earlier runs.

inputs:
  recipe:
    description: The recipe file.
    default: pgo.json
  repository:
    description: >-
      The git address of pgo-driver. It is not needed if the runner has the program, or if this action is used from
      pgo-driver's own repository.
    default: ""
  name:
    description: What the artifacts and the cache are called. Each job of a matrix needs its own.
    default: pgo

runs:
  using: composite
  steps:
    - name: Install pgo-driver and LLVM
      shell: bash
      env:
        REPOSITORY: ${{ inputs.repository }}
      run: |
        if command -v pgo-driver; then exit 0; fi
        source=$GITHUB_ACTION_PATH/../../..
        if [[ -n $REPOSITORY ]]; then
          source=$RUNNER_TEMP/pgo-driver-source
          git clone --depth 1 -- "$REPOSITORY" "$source"
        elif [[ ! -f $source/docs/pgo-driver.1 ]]; then
          echo "::error::Set the repository variable PGO_DRIVER_REPOSITORY to the git address of pgo-driver."
          exit 1
        fi
        "$source/scripts/setup" demo
        "$source/scripts/build"
        cmake --install "$source/build" --prefix "$RUNNER_TEMP/pgo-driver"
        echo "$RUNNER_TEMP/pgo-driver/bin" >> "$GITHUB_PATH"

    - uses: actions/cache/restore@v4
      with:
        path: ${{ runner.temp }}/pgo-cache
        key: ${{ inputs.name }}-${{ runner.arch }}-${{ github.run_id }}-${{ github.run_attempt }}
        restore-keys: ${{ inputs.name }}-${{ runner.arch }}-

    - name: Run the recipe
      shell: bash
      env:
        RECIPE: ${{ inputs.recipe }}
      run: |
        work=$RUNNER_TEMP/pgo-work
        pgo-driver run "$RECIPE" --work-dir "$work" --reuse-profiles "$RUNNER_TEMP/pgo-cache" --front-end-cache "$RUNNER_TEMP/pgo-cache"
        # An artifact keeps neither permissions nor links, and an archive does.
        if [[ -d $work/install ]]; then tar -C "$work/install" -czf "$RUNNER_TEMP/pgo-result.tar.gz" .; fi

    - uses: actions/cache/save@v4
      if: always()
      with:
        path: ${{ runner.temp }}/pgo-cache
        key: ${{ inputs.name }}-${{ runner.arch }}-${{ github.run_id }}-${{ github.run_attempt }}

    - uses: actions/upload-artifact@v4
      with:
        name: ${{ inputs.name }}-result
        path: ${{ runner.temp }}/pgo-result.tar.gz

    - uses: actions/upload-artifact@v4
      if: always()
      with:
        name: ${{ inputs.name }}-report
        path: |
          ${{ runner.temp }}/pgo-work/report.html
          ${{ runner.temp }}/pgo-work/junit.xml
          ${{ runner.temp }}/pgo-work/manifest.json

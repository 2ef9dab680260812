name: cellgate
description: Runs a cell, and keeps its record, its page, its patch and its JUnit report.

inputs:
  cell:
    description: The script's file. Leave it out to do nothing but put cellgate on the PATH.
    default: ""
  workspace:
    description: The project's folder.
    default: .
  arguments:
    description: More arguments of `cellgate run`, one on each line, such as `--require=validated-change`.
    default: ""
  artifact:
    description: The name under which the files are uploaded. Each job of a matrix needs its own. Empty uploads nothing.
    default: cell

outputs:
  folder:
    description: Holds cell.json, cell.html, cell.patch and junit.xml.
    value: ${{ steps.run.outputs.folder }}
  changed:
    description: Whether the patch has a change, as `true` or `false`.
    value: ${{ steps.run.outputs.changed }}

runs:
  using: composite
  steps:
    - id: place
      name: Name the build
      shell: bash
      run: sh "$GITHUB_ACTION_PATH/action/name-build.sh"
    - id: cache
      uses: actions/cache/restore@v4
      with:
        key: ${{ steps.place.outputs.key }}
        path: ${{ steps.place.outputs.root }}
    - name: Install cellgate
      shell: bash
      env:
        ROOT: ${{ steps.place.outputs.root }}
      run: sh "$GITHUB_ACTION_PATH/action/install.sh"
    # Saved now, so that a cell which fails does not cost the next run its cache.
    - uses: actions/cache/save@v4
      if: steps.cache.outputs.cache-hit != 'true'
      with:
        key: ${{ steps.place.outputs.key }}
        path: ${{ steps.place.outputs.root }}
    - id: run
      name: Run the cell
      if: inputs.cell != ''
      shell: bash
      env:
        CELL: ${{ inputs.cell }}
        WORKSPACE: ${{ inputs.workspace }}
        ARGUMENTS: ${{ inputs.arguments }}
      run: sh "$GITHUB_ACTION_PATH/action/run.sh"
    - uses: actions/upload-artifact@v4
      if: ${{ !cancelled() && steps.run.outputs.folder != '' && inputs.artifact != '' }}
      with:
        name: ${{ inputs.artifact }}
        path: ${{ steps.run.outputs.folder }}

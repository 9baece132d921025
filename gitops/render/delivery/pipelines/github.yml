name: gpu-gitops

on: pull_request

permissions:
  contents: read
  pull-requests: write

# An older run must not overwrite a newer one's comment.
concurrency:
  group: gpu-gitops-${{ github.ref }}
  cancel-in-progress: true

jobs:
  review:
    runs-on: ubuntu-latest
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
          persist-credentials: false
      - name: Fetch gpu-gitops
        env:
          SOURCE: ${{ vars.GPU_GITOPS_SOURCE }}
          REF: ${{ vars.GPU_GITOPS_SOURCE_REF }}
        run: |
          : "${SOURCE:?set the variable GPU_GITOPS_SOURCE to the Git URL of gpu-gitops}"
          git init --quiet .gpu-gitops
          git -C .gpu-gitops fetch --quiet --depth 1 -- "$SOURCE" "${REF:-HEAD}"
          git -C .gpu-gitops checkout --quiet FETCH_HEAD
      - uses: ./.gpu-gitops

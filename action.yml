name: gpu-gitops
description: Check that GPU manifests are rendered and sound, and say what a change will disrupt.

inputs:
  directory:
    description: The folder that holds overlays/.
    default: .
  base:
    description: The ref to plan against. Empty means a pull request's base, and otherwise no plan.
    default: ""
  fail-on:
    description: Fail if the plan holds this action or a worse one, such as Reboot.
    default: ""
  comment:
    description: Keep the plan in one comment on the pull request. Never done for a fork.
    default: "true"
  token:
    description: Writes the comment.
    default: ${{ github.token }}
  crds:
    description: A folder of CRDs to validate against, relative to the directory.
    default: ""
  load-restrictor:
    description: With none, a kustomization may use any file of the repository, as under Flux.
    default: root-only
  python:
    description: A Python 3.11 or later on the runner.
    default: python3

# No expression stands in a script, where its value would be run.
runs:
  using: composite
  steps:
    - name: Install gpu-gitops
      shell: bash
      env:
        PYTHON: ${{ inputs.python }}
      run: |
        "$GITHUB_ACTION_PATH/.ci/install" "$RUNNER_TEMP/gpu-gitops"
    - name: Review
      shell: bash
      env:
        DIRECTORY: ${{ inputs.directory }}
        REVIEW_BASE: ${{ inputs.base }}
        REVIEW_FAIL_ON: ${{ inputs.fail-on }}
        REVIEW_COMMENT: ${{ inputs.comment }}
        REVIEW_CRDS: ${{ inputs.crds }}
        REVIEW_LOAD_RESTRICTOR: ${{ inputs.load-restrictor }}
        GPU_GITOPS_TOKEN: ${{ inputs.token }}
        HEAD_REPOSITORY: ${{ github.event.pull_request.head.repo.full_name }}
      run: |
        export PATH="$RUNNER_TEMP/gpu-gitops/bin:$PATH"
        export REVIEW_BASE="${REVIEW_BASE:-${GITHUB_BASE_REF:+origin/$GITHUB_BASE_REF}}"
        # A fork's token cannot write, and a push has no pull request.
        if [ "$HEAD_REPOSITORY" != "$GITHUB_REPOSITORY" ]; then
          export REVIEW_COMMENT=false
        fi
        cd -- "$DIRECTORY"
        "$GITHUB_ACTION_PATH/.ci/review"

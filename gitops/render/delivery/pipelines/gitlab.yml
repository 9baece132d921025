gpu-gitops:
  image: python:3.13-trixie
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  interruptible: true
  variables:
    GIT_DEPTH: "0"
  before_script:
    # kubectl builds the overlays that have patches.
    - apt-get update --quiet && apt-get install --quiet --yes kubectl
  script:
    - |
      : "${GPU_GITOPS_SOURCE:?set this variable to the Git URL of gpu-gitops}"
      git init --quiet .gpu-gitops
      git -C .gpu-gitops fetch --quiet --depth 1 \
        -- "$GPU_GITOPS_SOURCE" "${GPU_GITOPS_SOURCE_REF:-HEAD}"
      git -C .gpu-gitops checkout --quiet FETCH_HEAD
    - .gpu-gitops/.ci/install .gpu-gitops/.venv
    # The plan becomes a comment if GPU_GITOPS_TOKEN is set: a masked token with the scope api.
    - |
      export PATH="$PWD/.gpu-gitops/.venv/bin:$PATH"
      export REVIEW_BASE="${CI_MERGE_REQUEST_TARGET_BRANCH_SHA:-$CI_MERGE_REQUEST_DIFF_BASE_SHA}"
      REVIEW_COMMENT="${GPU_GITOPS_TOKEN:+true}" .gpu-gitops/.ci/review

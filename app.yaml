# Google App Engine, standard environment. docs/deployment.md has the steps.
runtime: python314  # Earlier runtimes have git 2.34, which is too old.
entrypoint: python -m bot serve

# The bot works between requests, so an instance must keep running.
manual_scaling:
  instances: 1
instance_class: B4

env_variables:
  MERGE_TRAIN_DATA: /tmp/merge-train  # The only folder that can be written. It counts as memory.

includes:
  - app-secrets.yaml

handlers:
  - url: /.*
    script: auto
    secure: always

# gesturedata run clips videos/
#
# Name the clips like videos/fist/anna_1.mp4. To review the model's boxes before any training, add
# `--until label`, then run `gesturedata curate` and the pipeline again.
format: 1
description: Your own clips, labelled by a model, to a quick detector that runs without torch.

ingest:
  - keep_all: false  # add `path: videos`, or give it on the command line

label: true

train:
  model: quick  # or acbot, cbam, rf: slower to train, and they need more people

evaluate: true

deploy: true

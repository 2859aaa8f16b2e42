# gesturedata run paper-cbam FOLDER
#
# The paper of IYOLOv5 and CBAM-YOLOv5. Its 40,000 images of ten gestures are private, and it does
# not name the gestures. Any annotated data will do here. These settings need a GPU; to try them on
# a CPU, add `--set train.epochs=3 --set train.imgsz=160`.
format: 1
description: CBAM-YOLOv5 with its paper's settings, on your annotated data.

import:
  - encoding: utf-8  # add `path: photos`, or give it on the command line

split:
  ratios: "4:1"  # as in the paper, no third part: the images that choose the epoch are scored

train:
  model: cbam  # iyolov5 is the same without attention
  recipe: cbam-paper  # the paper states only the epochs; the rest is as for ACBoT
  epochs: 350
  batch: 32
  imgsz: 640

evaluate:
  split: val

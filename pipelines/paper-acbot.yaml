# gesturedata run paper-acbot FOLDER
#
# "Static Gesture Recognition Algorithm Based on Improved YOLOv5s". The paper used 2,850 photos of
# 14 gestures, labelled in LabelImg. Any annotated data will do here. These settings need a GPU; to
# try them on a CPU, add `--set train.epochs=3 --set train.imgsz=160`.
format: 1
description: YOLOv5-ACBoT with its paper's settings, on your annotated data.

import:
  - encoding: utf-8  # add `path: photos`, or give it on the command line

classes:
  order: acbot-paper  # the paper's classes get its ids, and any others follow

split:
  ratios: "8:1:1"  # the paper deals single images; here people and recordings stay whole

train:
  model: acbot
  recipe: acbot-paper  # SGD at 0.01; mosaic, HSV, shifts, scaling and mirroring while training
  epochs: 1200
  batch: 32
  imgsz: 640

evaluate: true

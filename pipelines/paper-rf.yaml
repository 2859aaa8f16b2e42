# gesturedata run paper-rf HAGRID [REMOTE-FINGER]
#
# "YOLOv8n-RF: A Dynamic Remote Control Finger Recognition Method for Suppressing False Detection".
# It learns HaGRID's call, like and stop, and counts how often the unseen rock is taken for one of
# them. The paper's own Remote Finger images are private; a second folder can stand in for them.
# These settings need a GPU; on a CPU, try `--set train.epochs=3 --set train.imgsz=160`.
format: 1
description: YOLOv8n-RF with its paper's settings, on HaGRID's call, like and stop, rock withheld.

import:
  - format: hagrid  # add `path: hagrid`, or give it on the command line
    classes: [call, like, stop, rock]
    per_class: 1988  # in each of HaGRID's splits that the folder holds
    drop_no_gesture: true
  - encoding: utf-8  # optional: annotated volume, pointer and brightness

classes:
  keep: rf-paper  # the paper's six, and with them whatever is withheld
  order: rf-paper

split:
  ratios: "8:1:1"  # the paper states none; people stay whole

augment:  # the paper names these changes, but not their amounts
  copies: 1
  flip: true
  brightness: 0.25
  noise: 6
  rotation: 10

train:
  model: rf
  recipe: rf-paper  # SGD at 0.01
  epochs: 100
  batch: 32
  imgsz: 640
  withhold: [rock]

evaluate: true

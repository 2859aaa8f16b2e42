# gesturedata run labelimg FOLDER
#
# The folder holds images and LabelImg's files, in any of its three formats. If the file names tell
# who is shown, as in anna_001.jpg, add `--set 'import.pattern={person}_*'` to split by person.
format: 1
description: A folder labelled in LabelImg, to a YOLOv5-ACBoT with the default settings.

import:
  - encoding: utf-8  # add `path: photos`, or give it on the command line

augment:
  copies: 1

train:
  model: acbot

evaluate: true

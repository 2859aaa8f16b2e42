name: "@gesturedata/curation"
description: Bulk actions on the selected images or boxes
version: 1.0.0
fiftyone:
  version: "*"
py_entry: entry.py
operators: [reject, restore, accept, background, keep_mine, take_rival, relabel]
